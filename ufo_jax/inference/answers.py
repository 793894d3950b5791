"""Items → the records that the estimator, the command and an exported program all give."""

from collections.abc import Iterator, Sequence

from ufo_jax.errors import InputError
from ufo_jax.inference.answer_columns import rounded
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.explanations import explain
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.span_records import span_records
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item


def answer_items(
    model: FittedModel,
    items: Sequence[Item],
    rule: DecisionRule,
    *,
    explained: bool = False,
    redacted: bool = False,
) -> Iterator[Json]:
    """A record for each item. An `InputError` may stand in for one that could not be read."""
    if redacted or isinstance(model.task, Extraction):
        yield from span_records(model, items, rule, explained=explained, redacted=redacted)
        return
    decide = Decider(model, rule)
    readable = [item for item in items if not isinstance(item, InputError)]
    lean = rule.other is None and not explained
    results = model.predict(readable, lean=lean, shift=decide.gate_shift)
    for item in items:
        result = item if isinstance(item, InputError) else next(results)
        if isinstance(result, InputError):
            yield decide.unanswered(str(result))
        elif explained:
            shifted = result._replace(logits=decide.logits(result))
            record = decide.with_fallback(decide(result))
            yield record | {"explanation": explain(model, shifted)}
        else:
            yield decide.with_fallback(decide(result))


def for_printing(row: int, record: Json) -> Json:
    return {"row": row, **rounded(record)}
