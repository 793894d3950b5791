"""A task and a model's name → the zero-shot model that every fit starts from."""

import dataclasses
import os

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.prototypes import gap_scale, name_prototypes
from ufo_jax.inference.encoder import Checkpoint, Encoder
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer, Search
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms.base import Term
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.pretrained.declaration import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, SEARCH_ENCODER
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_embedder
from ufo_jax.tasks import Classification, Entailment, Extraction, Relation, Task
from ufo_jax.tasks.classification import UnchosenTemplate, by_text_alone
from ufo_jax.tasks.pairs import may_search
from ufo_jax.tasks.wording import are_qualities

# Entailment runs on this many labels of a text, whatever the number of labels.
SHORTLIST, FITTED_SHORTLIST, MULTI_LABEL_SHORTLIST = 5, 2, 12
_WIDEST_GAP = 8.0  # Few gaps in entailment's log-odds are wider.
_ARTICLE = 256  # Tokens. NLI models learnt from short premises, and judge longer ones badly.
_FOR_QUALITIES = "This text is {}."
_ENTAILMENT_WEIGHT, _SIMILARITY_WEIGHT = 0.3, 18.0


def has_prototypes(task: Task) -> bool:
    return PROTOTYPES in task.term_names()


def open_scorer(task: Task, config: FitConfig, like: FittedModel | None = None) -> Scorer:
    """Without trained weights. With `like`, it has that model's base and way of reading."""
    opener = config.opener
    if like and like.scorer:
        encoder = like.scorer.encoder
        if encoder.traits.tuned or config.cache is not None:
            encoder = opener.encoder("entailment", encoder.checkpoint, None, encoder.precision)
        return dataclasses.replace(like.scorer, encoder=encoder)
    named = Checkpoint(os.fspath(config.model), role=config.role)
    encoder, search = opener.encoder("entailment", (like and like.teacher) or named), None
    if may_search(task) and not config.cut:
        search = Search(encoder_beside(encoder, SEARCH_ENCODER), opener.sentence_encoder)
    length = encoder.traits.max_length if config.max_length is None else config.max_length
    checks_claims = isinstance(task, Entailment) and not (task.symmetric or task.needs_examples())
    return config.scorer(encoder, length, config.cut, search, _ARTICLE if checks_claims else None)


def open_embedder(
    task: Task, scorer: Scorer, config: FitConfig, like: FittedModel | None = None
) -> SentenceEncoder:
    """With `like`, it is that model's; without trained weights unless they are in an export."""
    if like and like.embedder:
        encoder = like.embedder.encoder
        if encoder.adaptation or config.cache is not None:
            encoder = config.opener.encoder("encoder", encoder.checkpoint, None, encoder.precision)
        return dataclasses.replace(like.embedder, encoder=encoder)
    name = getattr(task, "encoder", None) or "default"
    if name == "default":
        name = encoder_beside(scorer.encoder, DEFAULT_ENCODER)
    return config.opener.sentence_encoder(name, scorer.max_length)


def encoder_beside(nli: Encoder, for_english: str) -> str:
    """The name of a sentence encoder that knows the NLI model's languages."""
    usual = MULTILINGUAL_ENCODER if nli.tokenizer.multilingual else for_english
    return os.environ.get("UFO_JAX_ENCODER") or usual


def open_base(
    task: Task, config: FitConfig, store: FeatureStore, previous: FittedModel | None
) -> FittedModel:
    """The zero-shot model that a fit starts from."""
    if config.reviews and not previous and by_text_alone(task):
        chooses = isinstance(task.template, UnchosenTemplate) and are_qualities(task.answers())
        task = dataclasses.replace(task, template=_FOR_QUALITIES) if chooses else task
    base = zero_shot(task, config, previous, store)
    if base.shortlist and config.calibrates and not task.multi_label:
        base.shortlist = base.shortlist._replace(size=FITTED_SHORTLIST, widest_gap=_WIDEST_GAP)
    if previous and base.scorer and base.scorer.encoder.checkpoint.role != "nli":
        raise InputError("this model was not built on an NLI model, so examples cannot be added")
    return base


def zero_shot(
    task: Task,
    config: FitConfig,
    like: FittedModel | None = None,
    store: FeatureStore | None = None,
) -> FittedModel:
    """A model that has seen no example. With a `store`, it is the start of a fit."""
    to_fit, scorer = store is not None, open_scorer(task, config, like)
    if scorer.encoder.traits.two_way and task.needs_three_classes():
        raise InputError(
            f"{scorer.encoder.checkpoint.name} has two classes, entailment and not, and this task "
            "must tell neutral from contradiction; use a model with three, such as deberta, or "
            "make the task two-way with positive='entailment' (--positive entailment)"
        )
    if isinstance(task, Classification | Extraction | Relation):
        task.answers()  # Without labels no item can be answered: say so once.
    if isinstance(task, Classification) and task.columns and not like:
        if task.encoder not in (None, "default"):
            raise InputError(
                "no sentence encoder is used where the hypotheses read columns; leave out "
                "--encoder (encoder=)"
            )
    # With no examples, a template ("I give it {} stars.") is all that such a label has to go by.
    elif has_prototypes(task) and (to_fit or all(getattr(task, "meaningful", ()))):
        assert isinstance(task, Classification)
        embedder = open_embedder(task, scorer, config, like)
        reader = stored_embedder(embedder, store) if store else embedder
        names = reader.vectors(task.hypotheses, config.bar("reading labels", len(task.hypotheses)))
        return _by_names(task, scorer, embedder, names * np.array(task.meaningful)[:, None])
    return FittedModel(task, {ENTAILMENT: EntailmentScores()}, {ENTAILMENT: 1.0}, scorer)


def _by_names(
    task: Classification, scorer: Scorer, embedder: SentenceEncoder, names: np.ndarray
) -> FittedModel:
    """With no examples, each label's hypothesis is its prototype."""
    terms: dict[str, Term] = {ENTAILMENT: EntailmentScores(), PROTOTYPES: name_prototypes(names)}
    size, similarity = SHORTLIST, _SIMILARITY_WEIGHT * gap_scale(len(names))
    weights = {ENTAILMENT: _ENTAILMENT_WEIGHT, PROTOTYPES: similarity}
    if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
        size, weights = MULTI_LABEL_SHORTLIST, {ENTAILMENT: 1.0, PROTOTYPES: 0.0}
    alone = {PROTOTYPES: weights[PROTOTYPES] or 1.0}
    shortlist = Shortlist(np.flatnonzero(task.meaningful), size, alone)
    return FittedModel(task, terms, weights, scorer, embedder, shortlist)
