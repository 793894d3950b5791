"""Candidate spans → the records of extraction, of fields and of redaction."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import WORTH_ANSWERING, Candidate, decode, log_odds
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.extraction import Proposal, propose, word_reader
from ufo_jax.inference.field_decoding import likeliest
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.redaction import check_redaction, masked, to_mask
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.terms.field_finder import FieldFinder
from ufo_jax.tasks.base import Item
from ufo_jax.text.values import one_line

_UNUSABLE = "it has no text that can be read; mend the row or leave it out"


def span_records(
    model: FittedModel,
    items: Sequence[Item],
    rule: DecisionRule,
    *,
    explained: bool = False,
    redacted: bool = False,
) -> Iterator[Json]:
    """For each item, its "spans" or "fields", and "truncated"; if it is unusable, a "notice"."""
    rule.check(model.task)
    if explained:
        raise InputError(f"--explain (explain=) does not apply to {model.task.kind}; leave it out")
    if redacted:
        check_redaction(model.task)
        if max([rule.min_confidence, *(rule.thresholds or {}).values()]) > WORTH_ANSWERING:
            notices.warning("a threshold or a least confidence never lessens what is masked")
    return (record_of(model, found, rule, redacted) for found in propose(model, items))


def record_of(
    model: FittedModel, found: Proposal | InputError, rule: DecisionRule, redacted: bool = False
) -> Json:
    write: Callable[..., Json] = _redacted if redacted else _WRITERS[model.task.answer_field]
    if isinstance(found, InputError):  # Its message may quote the text.
        record = write(model, None, []) | {"truncated": False}
        return record | {"notice": _UNUSABLE if redacted else str(found)}
    thresholds = rule.placed(model.task, rule.thresholds, "thresholds")

    def is_answered(span: Candidate) -> bool:
        """The user's line takes the place of ours, whether it is higher or lower."""
        line = max(thresholds.get(span.label, 0), rule.min_confidence)
        is_ours = span.probability >= WORTH_ANSWERING
        if not (line or span.label in thresholds) or (redacted and is_ours):
            return is_ours
        return _confidence(model, span) >= line

    return write(model, found, list(filter(is_answered, found.candidates))) | {"truncated": False}


def _spans(model: FittedModel, found: Proposal | None, spans: Sequence[Candidate]) -> Json:
    return {"spans": [_span(model, found, span) for span in decode(spans, 0)] if found else []}


def _fields(model: FittedModel, found: Proposal | None, spans: Sequence[Candidate]) -> Json:
    fields: Json = dict.fromkeys(model.task.answers(None))
    finder = word_reader(model)
    for span in likeliest(spans):
        assert found
        own = _span(model, found, span)
        if isinstance(finder, FieldFinder):
            own |= finder.forms[span.label].parsed(one_line(own["text"]))
        name = own.pop("label")
        fields[name] = {"text": own["text"]} | own
    return {"fields": fields}


def _redacted(model: FittedModel, found: Proposal | None, spans: Sequence[Candidate]) -> Json:
    if not found:
        return {"spans": [], "redacted": None}
    hidden = to_mask(found.words, decode(spans, 0), found.chances)
    records = list(map(functools.partial(_span, model, found), hidden))
    for record in records:
        del record["text"]
    return {"spans": records, "redacted": masked(found.text, records)}


_WRITERS = {"spans": _spans, "fields": _fields}


def _span(model: FittedModel, found: Proposal, span: Candidate) -> Json:
    start, end = found.words[span.first].start, found.words[span.stop - 1].end
    return {
        "start": start,
        "end": end,
        "label": model.task.answers(None)[span.label],
        "text": found.text[start:end],
        "confidence": _confidence(model, span),
    }


def _confidence(model: FittedModel, span: Candidate) -> float:
    if not (term := word_reader(model)) or span.label in term.described:
        return span.probability
    return float(probabilities(np.polyval(term.calibration, log_odds(span.probability)), True))
