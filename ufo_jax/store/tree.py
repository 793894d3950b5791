"""A fitted model ↔ a tree of JSON values and arrays, which names its base models."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

from ufo_jax.inference.encoder import Adaptation, Checkpoint, Encoder, Json
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Review, StoredExample, Unlabelled
from ufo_jax.inference.scorer import Scorer, Search
from ufo_jax.inference.sentences import EncoderSpec, SentenceEncoder
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms import KINDS
from ufo_jax.tasks import Task

_RECORDS: dict[str, Any] = {
    "shortlist": Shortlist,
    "teacher": Checkpoint,
    "familiarity": Familiarity,
    "unlabelled": Unlabelled,
}


class Opens(Protocol):
    """Where a model's encoders come from: its base models, or an export's graphs."""

    def encoder(
        self, part: str, checkpoint: Checkpoint, adaptation: Adaptation | None = None
    ) -> Encoder: ...

    def sentence_encoder(self, name: str) -> SentenceEncoder: ...


def encoders_of(model: FittedModel) -> dict[str, Encoder]:
    """By the name of the part that each plays."""
    readers = {"entailment": model.scorer, "encoder": model.embedder, "search": _search(model)}
    return {part: reader.encoder for part, reader in readers.items() if reader}


def to_tree(model: FittedModel, *, trained_weights: bool = True) -> Json:
    """All but the task and the examples. An export has its trained weights in its graphs."""
    tree: Json = {name: _fields(getattr(model, name)) for name in (*_RECORDS, "review")}
    tree["terms"] = {name: {"kind": one.kind, **_fields(one)} for name, one in model.terms.items()}
    tree |= {"weights": dict(model.weights), "fitted": model.fitted, "mix": model.mix}
    for part, encoder in encoders_of(model).items():
        adaptation = _fields(encoder.adaptation) if trained_weights else None
        tree[part] = {"checkpoint": encoder.checkpoint._asdict(), "adaptation": adaptation}
    if model.scorer:
        tree["entailment"] |= {"max_length": model.scorer.max_length, "cut": model.scorer.cut}
        if model.scorer.search:  # If it cannot be opened now, it may be later.
            tree.setdefault("search", {"checkpoint": {"name": model.scorer.search.name}})
    for part, reader in (("encoder", model.embedder), ("search", _search(model))):
        if reader:
            tree[part] |= {"spec": reader.spec._asdict(), "dense": dict(reader.dense)}
    return tree


def from_tree(
    task: Task, tree: Json, examples: Sequence[StoredExample], opener: Opens
) -> FittedModel:
    def encoder(part: str) -> Encoder:
        trained = tree[part]["adaptation"] and Adaptation(**tree[part]["adaptation"])
        return opener.encoder(part, Checkpoint(**tree[part]["checkpoint"]), trained)

    def sentence_encoder(part: str) -> SentenceEncoder:
        return SentenceEncoder(
            encoder(part), EncoderSpec(**tree[part]["spec"]), tree[part]["dense"]
        )

    scorer = search = None
    if named := tree.get("search"):
        # One that is known by name alone has nothing to be checked against until it is needed.
        pinned = sentence_encoder("search") if "spec" in named else None
        search = Search(
            named["checkpoint"]["name"], lambda name: pinned or opener.sentence_encoder(name)
        )
    if own := tree.get("entailment"):
        scorer = Scorer(encoder("entailment"), own["max_length"], own["cut"], search)
    terms = {
        name: KINDS[fields["kind"]](**{key: one for key, one in fields.items() if key != "kind"})
        for name, fields in tree["terms"].items()
    }
    return FittedModel(
        task,
        terms,
        tree["weights"],
        scorer,
        sentence_encoder("encoder") if "encoder" in tree else None,
        fitted=tree["fitted"],
        examples=examples,
        mix=tree.get("mix"),
        review=tree.get("review") and Review.from_json(tree["review"]),
        **{name: kind(**tree[name]) for name, kind in _RECORDS.items() if tree.get(name)},
    )


def _search(model: FittedModel) -> SentenceEncoder | None:
    return model.scorer.search.encoder if model.scorer and model.scorer.search else None


def _fields(record: Any) -> Any:
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return record and record._asdict()
