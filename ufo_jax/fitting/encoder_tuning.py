"""Training the sentence encoder's top layers. JAX is imported only if that happens.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.prototypes import ClassMeans
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.base import Weights
from ufo_jax.inference.terms.prototypes import PROTOTYPES, TUNED_PROTOTYPES
from ufo_jax.inference.terms.text_probe import TEXT_PROBE
from ufo_jax.tasks import Classification

# Counted in examples beyond each label's first, since only those meet a prototype without them.
_FEWEST, _HALF_HEARD = 16, 25
_OF_THE_ENCODER = (PROTOTYPES, TEXT_PROBE)


def is_trainable(embedder: SentenceEncoder, config: FitConfig) -> bool:
    return config.steps != 0 and embedder.spec.is_linear


def tuned_share(model: FittedModel, means: ClassMeans, config: FitConfig) -> float:
    """How much of the encoder's say its trained layers take. With 0 it is not trained."""
    assert model.embedder
    membership = means.membership[means.distinct]
    spare = len(membership) - int(membership.any(0).sum())
    # With several labels a text, only held-out logits could say where to cut.
    if spare < _FEWEST or model.task.multi_label or not is_trainable(model.embedder, config):
        return 0.0
    if not model.scorer:  # A fast model has time for one encoder.
        return 1.0
    share = spare / (spare + _HALF_HEARD)
    # Only the frozen prototypes have learnt from unlabelled texts.
    return min(share, 0.5) if model.unlabelled else share


def with_tuned_prototypes(
    model: FittedModel, means: ClassMeans, texts: Sequence[str], share: float, config: FitConfig
) -> FittedModel:
    """The frozen encoder's terms give up `share` to prototypes under one trained on `texts`.

    It has memorised them, so no held-out logits can weigh it. Its similarities are shrunk to the
    spread that the frozen ones have on the same examples, and then take the weight which those
    earned. That ratio of spreads is nearly the same on new texts.
    """
    assert model.embedder and isinstance(task := model.task, Classification)
    embedder = tuned_encoder(model.embedder, task, means, texts, config)
    tuned = under_tuned(embedder, task, dataclasses.replace(means, self_training=None), texts)
    before, after = (one.prototypes().similarities(one.vectors) for one in (means, tuned))
    shrinkage = float(before.std(1).mean() / max(after.std(1).mean(), 1e-6))

    def averaged(frozen: Weights) -> Weights:
        left = {name: (1 - share) * frozen[name] for name in _OF_THE_ENCODER if name in frozen}
        kept = {
            name: one for name, one in {**frozen, **left}.items() if share < 1 or name not in left
        }
        return kept | {TUNED_PROTOTYPES: share * shrinkage * frozen[PROTOTYPES]}

    terms = {**model.terms, TUNED_PROTOTYPES: dataclasses.replace(tuned.prototypes(), tuned=True)}
    weights, shortlist = averaged(model.weights), model.shortlist
    return dataclasses.replace(
        model,
        terms={name: terms[name] for name in weights},
        weights=weights,
        embedder=embedder,
        shortlist=shortlist and shortlist._replace(weights=averaged(shortlist.weights)),
    )


def under_tuned(
    embedder: SentenceEncoder, task: Classification, means: ClassMeans, texts: Sequence[str]
) -> ClassMeans:
    """The same examples and hypotheses, with the vectors that the trained weights give them."""
    names = embedder.tuned_vectors(task.hypotheses) * means.names.any(1, keepdims=True)
    return dataclasses.replace(means, vectors=embedder.tuned_vectors(texts), names=names)


def tuned_encoder(
    embedder: SentenceEncoder,
    task: Classification,
    means: ClassMeans,
    texts: Sequence[str],
    config: FitConfig,
) -> SentenceEncoder:
    """A hypothesis trains as one more example of its label."""
    from ufo_jax.models.backbone import load_backbone
    from ufo_jax.runtime.jax_encoder import runner_at
    from ufo_jax.training.loop import LoopOptions
    from ufo_jax.training.texts import Texts, train_on_texts

    rows, worded = means.distinct, np.flatnonzero(means.names.any(1))
    tokens = embedder.openings([*(texts[n] for n in rows), *(task.hypotheses[n] for n in worded)])
    trained_on = Texts(
        tokens,
        [embedder.token_weights(len(one)) for one in tokens],
        np.vstack([means.vectors[rows], means.names[worded]]),
        np.vstack([means.membership[rows], np.eye(len(means.names))[worded]]),
        task.multi_label,
    )
    checkpoint = embedder.encoder.checkpoint
    backbone = load_backbone(checkpoint.name, checkpoint.role, checkpoint.revision)
    options = LoopOptions(progress=config.progress, shared_cache=config.cache)
    changes = train_on_texts(
        runner_at(backbone, config.precision), trained_on, config.seed, options
    )
    encoder = config.opener.encoder("encoder", checkpoint, changes)
    return dataclasses.replace(embedder, encoder=encoder)
