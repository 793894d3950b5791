"""A task and a model's name → the zero-shot model that every fit starts from."""

import dataclasses
import os

from ufo_jax.errors import InputError
from ufo_jax.fitting.by_text import zero_shot_by_text
from ufo_jax.fitting.config import FitConfig
from ufo_jax.inference.encoder import Checkpoint, Encoder
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer, Search
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.pretrained.declaration import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, SMALL_ENCODER
from ufo_jax.tasks import Classification, Extraction, Relation, Task
from ufo_jax.tasks.pairs import may_search


def has_prototypes(task: Task) -> bool:
    return isinstance(task, Classification) and task.encoder is not None and not task.columns


def open_scorer(task: Task, config: FitConfig, like: FittedModel | None = None) -> Scorer:
    """Without trained weights. With `like`, it has that model's base and way of reading."""
    opener = config.opener
    if like and like.scorer:
        encoder = like.scorer.encoder
        if encoder.traits.tuned or config.cache is not None:
            encoder = opener.encoder("entailment", encoder.checkpoint)
        return dataclasses.replace(like.scorer, encoder=encoder)
    named = Checkpoint(os.fspath(config.model), role=config.role)
    encoder, search = opener.encoder("entailment", (like and like.teacher) or named), None
    if may_search(task) and not config.cut:
        search = Search(_beside(encoder, SMALL_ENCODER), opener.sentence_encoder)
    length = encoder.traits.max_length if config.max_length is None else config.max_length
    return config.scorer(encoder, length, config.cut, search)


def open_embedder(
    task: Task, scorer: Scorer, config: FitConfig, like: FittedModel | None = None
) -> SentenceEncoder:
    """With `like`, it is that model's; without trained weights unless they are in an export."""
    if like and like.embedder:
        encoder = like.embedder.encoder
        if encoder.adaptation or config.cache is not None:
            encoder = config.opener.encoder("encoder", encoder.checkpoint)
        return dataclasses.replace(like.embedder, encoder=encoder)
    name = getattr(task, "encoder", None) or "default"
    if name == "default":
        name = _beside(scorer.encoder, SMALL_ENCODER if config.fast else DEFAULT_ENCODER)
    return config.opener.sentence_encoder(name, scorer.max_length)


def _beside(nli: Encoder, for_english: str) -> str:
    """The name of a sentence encoder that knows the NLI model's languages."""
    usual = MULTILINGUAL_ENCODER if nli.tokenizer.multilingual else for_english
    return os.environ.get("UFO_JAX_ENCODER") or usual


def zero_shot(
    task: Task, config: FitConfig, like: FittedModel | None = None, scorer: Scorer | None = None
) -> FittedModel:
    """A model that has seen no example. With a `scorer`, it is the start of a fit."""
    to_fit, scorer = scorer is not None, scorer or open_scorer(task, config, like)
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
        config = dataclasses.replace(config, fast=config.fast and to_fit)
        return zero_shot_by_text(task, scorer, open_embedder(task, scorer, config, like), config)
    return FittedModel(task, {ENTAILMENT: EntailmentScores()}, {ENTAILMENT: 1.0}, scorer)
