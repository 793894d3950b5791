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
from ufo_jax.store.questions import Model, QuestionModels, examples_for
from ufo_jax.store.stored_encoders import scope_of
from ufo_jax.tasks import Questions, Task

_RECORDS: dict[str, Any] = {
    "shortlist": Shortlist,
    "teacher": Checkpoint,
    "familiarity": Familiarity,
    "unlabelled": Unlabelled,
}


class Opens(Protocol):
    """Where a model's encoders come from: its base models, or an export's graphs."""

    def encoder(
        self,
        part: str,
        checkpoint: Checkpoint,
        adaptation: Adaptation | None = None,
        fitted_in: str | None = None,
    ) -> Encoder: ...

    def sentence_encoder(self, name: str) -> SentenceEncoder: ...


def encoders_of(model: Model) -> dict[str, Encoder]:
    """By the name of the part that each plays. One that several questions use stands once."""
    if isinstance(model, QuestionModels):
        return {name: encoder for own in _shared_names(model) for name, encoder in own.values()}
    readers = {"entailment": model.scorer, "encoder": model.embedder, "search": _search(model)}
    return {part: reader.encoder for part, reader in readers.items() if reader}


def _shared_names(model: QuestionModels) -> list[dict[str, tuple[str, Encoder]]]:
    """For each question: a part → the name of its encoder in the whole model, and the encoder."""
    names: dict[tuple[str, str], str] = {}
    found = []
    for number, question in enumerate(model.models.values(), 1):
        own = {}
        for part, encoder in encoders_of(question).items():
            unused = f"{part}-{number}" if part in names.values() else part
            own[part] = names.setdefault((part, scope_of(encoder)), unused), encoder
        found.append(own)
    return found


def trees_in(tree: Json) -> list[Json]:
    """The tree of each question."""
    return list(tree["questions"].values()) if "questions" in tree else [tree]


def to_tree(model: Model, *, trained_weights: bool = True) -> Json:
    """All but the task and the examples. An export has its trained weights in its graphs."""
    if isinstance(model, QuestionModels):
        trees = [to_tree(own, trained_weights=trained_weights) for own in model.models.values()]
        for own, names in zip(trees, _shared_names(model), strict=True):
            for part, (name, _) in names.items():
                own[part]["shared_as"] = name
        return {"questions": {str(place): own for place, own in enumerate(trees)}}
    tree: Json = {name: _fields(getattr(model, name)) for name in (*_RECORDS, "review")}
    tree["terms"] = {name: {"kind": one.kind, **_fields(one)} for name, one in model.terms.items()}
    tree |= {"weights": dict(model.weights), "fitted": model.fitted, "mix": model.mix}
    for part, encoder in encoders_of(model).items():
        adaptation = _fields(encoder.adaptation) if trained_weights else None
        tree[part] = {"checkpoint": encoder.checkpoint._asdict(), "adaptation": adaptation}
        tree[part]["precision"] = encoder.precision
    if model.scorer:
        tree["entailment"] |= {"max_length": model.scorer.max_length, "cut": model.scorer.cut}
        tree["entailment"]["search_above"] = model.scorer.search_above
        if model.scorer.search:  # If it cannot be opened now, it may be later.
            tree.setdefault("search", {"checkpoint": {"name": model.scorer.search.name}})
    for part, reader in (("encoder", model.embedder), ("search", _search(model))):
        if reader:
            tree[part] |= {"spec": reader.spec._asdict(), "dense": dict(reader.dense)}
    return tree


def from_tree(task: Task, tree: Json, examples: Sequence[StoredExample], opener: Opens) -> Model:
    opened: dict[str, Encoder] = {}
    if not isinstance(task, Questions):
        return _fitted_model(task, tree, examples, opener, opened)
    models = {}
    for (name, question), own in zip(task.questions.items(), trees_in(tree), strict=True):
        models[name] = _fitted_model(question, own, examples_for(name, examples), opener, opened)
    return QuestionModels(models)


def _fitted_model(
    task: Task,
    tree: Json,
    examples: Sequence[StoredExample],
    opener: Opens,
    opened: dict[str, Encoder],
) -> FittedModel:
    def encoder(part: str) -> Encoder:
        if (name := tree[part].get("shared_as", part)) not in opened:
            trained = tree[part]["adaptation"] and Adaptation(**tree[part]["adaptation"])
            checkpoint = Checkpoint(**tree[part]["checkpoint"])
            fitted_in = tree[part].get("precision", "float32")  # Recorded from format 8
            opened[name] = opener.encoder(name, checkpoint, trained, fitted_in)
        return opened[name]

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
        scorer = Scorer(
            encoder("entailment"), own["max_length"], own["cut"], search, own.get("search_above")
        )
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
