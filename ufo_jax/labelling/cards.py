"""A text as the page shows it, with its label and the model's guess."""

from ufo_jax.evaluation.display import item_fields
from ufo_jax.inference.encoder import Json
from ufo_jax.labelling.ledger import Labels
from ufo_jax.labelling.lessons import Guess
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.scheme import in_order

_LISTED_CHARACTERS = 700


def card_of(
    key: str,
    pool: Pool,
    labels: Labels,
    guess: Guess | None = None,
    limit: int | None = _LISTED_CHARACTERS,
) -> Json:
    """The page sends `revision` back with a label, to show what it had seen."""
    entry, classes = labels.entries.get(key), labels.classes
    item, marks = entry[:2] if entry else (pool.items[key], None)
    if guess and not {mark.label for mark in guess.marks} <= classes.keys():
        guess = None  # It is from before a class was merged or deleted.
    texts = {name: str(value) for name, value in item_fields(item).items()}
    return {
        "key": key,
        "row": pool.rows.get(key),
        "copies": pool.copies[key],
        "fields": [
            {"name": name, "text": text[:limit], "cut": text[:limit] != text}
            for name, text in texts.items()
        ],
        "marks": None if marks is None else in_order(marks, classes),
        "guess": guess
        and {"marks": in_order(guess.marks, classes), "confidence": guess.confidence},
        "revision": labels.revision,
    }
