"""An exported folder's answers against those of the model that it came from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError, without_notices
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.extraction import Proposal, propose
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.store import folder as saved
from ufo_jax.store.exported import GraphOpener
from ufo_jax.store.questions import Model, models_in
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.pairs import pairs_of

_ITEMS = 8  # Of the model's own examples, and as many of the built-in pairs.
_LONG_SENTENCES = 60  # Enough to be searched.
_MOST_PAIRS = 96  # With many labels and no shortlist, fewer items are asked.
FLOAT32_LIMIT = 1e-4  # For any score.
INT8_LIMIT = 0.05  # For the mean, over the items, of the score that moves most.


class Agreement(NamedTuple):
    """How far the exported scores lie from the model's own in float32."""

    items: int
    largest: float
    mean: float


@without_notices()
def check(model: Model, folder: Path, precision: str) -> Agreement:
    """With several questions, that of the one whose scores move most."""
    exported = saved.load(folder, None, GraphOpener(folder)).model
    both = zip(models_in(model), models_in(exported), strict=True)
    return max((_check(*own, precision) for own in both), key=lambda found: found.largest)


def _check(model: FittedModel, exported: FittedModel, precision: str) -> Agreement:
    items = _items(model)
    gaps = [
        1.0 if theirs is None else np.abs(own - theirs).max(-1).mean()
        for own, theirs in zip(_scores(model, items), _scores(exported, items), strict=True)
        if own is not None and own.size
    ]
    if not gaps:
        raise InputError(
            "the export cannot be checked, as even a short text does not fit beside its "
            "hypotheses; fit the model with a higher max_length (--max-length)"
        )
    found = Agreement(len(gaps), float(np.max(gaps)), float(np.mean(gaps)))
    if precision == "int8" and not found.mean <= INT8_LIMIT:
        raise InputError(
            f"in int8 this model's scores move by {found.mean:.2f} on average, so nothing was "
            "exported; export it in float32"
        )
    if precision != "int8" and not found.largest <= FLOAT32_LIMIT:
        raise InputError(
            f"the exported scores differ from the model's by up to {found.largest:.1g}, so nothing "
            "was exported; serve this model with ufo_jax.load"
        )
    return found


def _scores(model: FittedModel, items: list[Json]) -> list[np.ndarray | None]:
    """Each usable item's probabilities. In extraction they have a row for each word or phrase."""
    if isinstance(model.task, Extraction):
        return [one.scores if isinstance(one, Proposal) else None for one in propose(model, items)]
    found = model.predict(items)
    return [
        model.probabilities(one.logits) if isinstance(one, Prediction) else None for one in found
    ]


def _items(model: FittedModel) -> list[Json]:
    own = model.examples[:: 1 + len(model.examples) // _ITEMS]
    source = load_source("builtin")[0]
    long = " ".join(pair.premise for pair in source[:_LONG_SENTENCES]), source[0].hypothesis
    pairs = [("Yes.", "No."), *(pair[:2] for pair in source[:_ITEMS])]
    pairs += [long] * bool(model.scorer and model.scorer.search)
    items = [one.item for one in own if one.item] + [trial_item(model, *pair) for pair in pairs]
    each = model.shortlist.size if model.shortlist else len(pairs_of(model.task, items[-1]))
    return items[: max(2, _MOST_PAIRS // each)] if model.scorer else items


def trial_item(model: Model, premise: str, hypothesis: str) -> Json:
    """An item with the fields of every built-in task."""
    is_plain = model.task.kind == "classification"
    return dict.fromkeys(getattr(model.task, "columns", ()), "this") | {
        "text": premise if is_plain else f"Ann told Bo that she knew. {premise}",
        **{"premise": premise, "hypothesis": hypothesis},
        **{"context": premise, "question": "What is true?", "options": [hypothesis, "Nothing."]},
        **{"pronoun": "she", "candidates": ["Ann", "Bo"], "head": "Ann", "tail": "Bo"},
    }
