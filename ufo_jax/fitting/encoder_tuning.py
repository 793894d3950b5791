"""Training the sentence encoder's top layers. JAX is imported only if that happens.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.fitters import MOST_PROBED_CLASSES
from ufo_jax.fitting.prototypes import TextFeatures
from ufo_jax.fitting.reading import read_texts
from ufo_jax.fitting.supervision import Example, lots_of
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.prototypes import TUNED_PROTOTYPES
from ufo_jax.store.features import FeatureStore
from ufo_jax.tasks import Classification, Task
from ufo_jax.tasks.pairs import key_of

# Training pays with many labels, each with a few examples, or with many examples.
FEWEST_OF_EACH, FEWEST_EXAMPLES = 3, 2000
_HELD_EVERY = 8  # These are not trained on, so that they can weigh the trained encoder.
_MOST_TRAINED = 6000  # The steps would not reach more.


def trains_embedder(task: Task, labelled: LabelledItems, config: FitConfig) -> bool:
    if TUNED_PROTOTYPES not in task.term_names() or config.steps == 0:
        return False
    examples = len({key_of(task, item) for item in labelled.items})
    classes = len(task.answers(None))
    has_many_labels = classes > MOST_PROBED_CLASSES and examples >= FEWEST_OF_EACH * classes
    return has_many_labels or examples >= FEWEST_EXAMPLES


def train_embedder(
    base: FittedModel,
    examples: list[Example],
    wanted: bool,
    config: FitConfig,
    store: FeatureStore,
    previous: FittedModel | None,
) -> tuple[SentenceEncoder, list[Example]]:
    """The encoder, trained if `wanted`, and the examples with those marked that it has seen.

    That of `previous` is kept until it has seen less than half of what a new one would.
    """
    assert base.embedder
    rows = _training_rows(examples) if wanted and base.embedder.spec.is_linear else []
    seen = {row.key for row in examples if row.memorised}
    if previous and previous.embedder and 0 < len(rows) <= 2 * len(seen):
        return previous.embedder, examples
    keys, embedder = {row.key for row in rows}, base.embedder
    if rows:
        texts = [row.text for row in rows]
        frozen = read_texts(base.task, embedder, texts, config, store)
        right = np.array([row.right for row in rows], np.float32)
        embedder = _tuned_encoder(embedder, base.task, texts, frozen, right, config)
    return embedder, [row._replace(memorised=row.key in keys) for row in examples]


def _training_rows(examples: Sequence[Example]) -> list[Example]:
    """Each distinct text once, but for a share of every class."""
    distinct = [examples[n] for n in np.unique(lots_of(examples), return_index=True)[1]]
    by_class = np.argsort([row.right.argmax() for row in distinct], kind="stable")
    kept = np.delete(by_class, np.s_[_HELD_EVERY - 1 :: _HELD_EVERY])
    return [distinct[n] for n in np.sort(kept)[:_MOST_TRAINED]]


def _tuned_encoder(
    embedder: SentenceEncoder,
    task: Task,
    texts: Sequence[str],
    frozen: TextFeatures,
    membership: np.ndarray,
    config: FitConfig,
) -> SentenceEncoder:
    """A hypothesis trains as one more example of its label."""
    from ufo_jax.models.backbone import load_backbone
    from ufo_jax.runtime.jax_encoder import runner_at
    from ufo_jax.training.loop import LoopOptions
    from ufo_jax.training.texts import Texts, train_on_texts

    assert isinstance(task, Classification)
    worded = np.flatnonzero(frozen.names.any(1))
    tokens = embedder.openings([*texts, *(task.hypotheses[n] for n in worded)])
    trained_on = Texts(
        tokens,
        [embedder.token_weights(len(ids)) for ids in tokens],
        np.vstack([frozen.vectors, frozen.names[worded]]),
        np.vstack([membership, np.eye(len(frozen.names))[worded]]),
        task.multi_label,
    )
    checkpoint = embedder.encoder.checkpoint
    backbone = load_backbone(checkpoint.name, checkpoint.role, checkpoint.revision)
    options = LoopOptions(progress=config.progress, shared_cache=config.cache)
    changes = train_on_texts(
        runner_at(backbone, config.precision), trained_on, config.seed, options
    )
    encoder = config.opener.encoder("encoder", checkpoint, changes, embedder.encoder.precision)
    return dataclasses.replace(embedder, encoder=encoder)
