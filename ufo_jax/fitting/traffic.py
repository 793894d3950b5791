"""A labelled sample of real traffic → the rule for it, and what to expect of that rule.

Axes: N rows of the sample, A answers of one.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.arithmetic import log_softmax, probabilities
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.extraction import propose
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.rule import ByLabel, DecisionRule, check_fractions
from ufo_jax.inference.span_records import record_of
from ufo_jax.intervals import wilson
from ufo_jax.tasks import Extraction, Task
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.labels import listing
from ufo_jax.tasks.spans import read_spans

LEAST_ROWS = 20
_LEVEL = 0.9  # Of the intervals shown
_TARGET_LEVEL = 0.8  # A target must lie below this interval, so it holds nine times in ten.
_SPREAD = 1.0  # Of the prior on the log of the scale, and on each offset
_ABSENT = -1e9  # The logit of an answer that a row does not have
_Wanted = dict[str, dict[int, float]]  # The precisions and the recalls, by their labels' places


class Rate(NamedTuple):
    """A share of `rows`, from 0 to 1, and its 90% interval."""

    value: float
    interval: tuple[float, float]
    rows: int

    @classmethod
    def of(cls, hits: np.ndarray) -> "Rate | None":
        if not len(hits):
            return None
        return cls(share := float(hits.mean()), wilson(share, len(hits), _LEVEL), len(hits))


class LabelExpectation(NamedTuple):
    label: Answer
    share: float | None
    threshold: float | None
    precision: Rate | None
    recall: Rate | None


class Expectation(NamedTuple):
    """On the sample, under the new rule. `accuracy` is of the rows that are answered."""

    answered: Rate | None
    accuracy: Rate | None
    labels: list[LabelExpectation]


class Targets(NamedTuple):
    precision: ByLabel | None = None
    recall: ByLabel | None = None

    def placed(self, task: Task, rule: DecisionRule) -> _Wanted:
        """Checked, and by their places among the rule's labels."""
        found = {}
        for name, values in self._asdict().items():
            check_fractions(flag := f"--target-{name} ({name}=)", values, ends=False)
            found[name] = rule.placed(task, values, flag)
        return found


def calibrate_rule(
    model: FittedModel,
    rule: DecisionRule,
    items: Sequence[Item],
    truths: Sequence[Answer],
    targets: Targets,
) -> tuple[DecisionRule, Expectation]:
    """It keeps `other`, `min_confidence`, and the thresholds of labels that have no target."""
    task, labels = model.task, rule.labels(model.task)
    wanted = targets.placed(task, rule)
    if len(items) < LEAST_ROWS:
        raise InputError(
            f"the sample has {len(items)} labelled rows; give at least {LEAST_ROWS}, and better "
            "some hundreds"
        )
    if isinstance(task, Extraction):
        return _calibrate_spans(model, rule, items, truths, wanted)
    sets = [truth if task.multi_label else [truth] for truth in truths]
    right = np.array([[label in own for label in labels] for own in sets], bool)
    kept = rule.placed(task, rule.thresholds, "thresholds")
    rule = dataclasses.replace(rule, scale=1.0, offsets=None)
    if labels:
        if lacking := [labels[n] for n in np.flatnonzero(~right.any(0))]:
            notices.warning("the sample has no %s, so that is taken to be rare", listing(lacking))
        own = task.answers(None)
        counts = right.sum(0)[: len(own)] + 0.5  # Half a row more, so that none is ruled out.
        shares = counts / (len(right) + 1 if task.multi_label else counts.sum())
        rule = dataclasses.replace(rule, shares=dict(zip(own, shares.tolist(), strict=True)))
    shift = Decider(model, rule).gate_shift
    predictions = [_light(found) for found in model.predict_all(items, shift)]
    rule = _with_confidence(model, rule, predictions, sets)

    decide = Decider(model, rule)
    contested = [decide.contested(decide(one)) for one in predictions]
    for place in sorted(wanted["precision"].keys() | wanted["recall"].keys()):
        scores = np.array([one.get(labels[place], -1) for one in contested])
        precision, recall = (wanted[name].get(place) for name in Targets._fields)
        kept[place] = threshold_for(labels[place], scores, right[:, place], precision, recall)
    rule = dataclasses.replace(rule, thresholds={labels[n]: kept[n] for n in kept} or None)
    found = _expectation(task, rule, list(map(Decider(model, rule), predictions)), sets, right)
    _check_met(found, wanted)
    return rule, found


def _check_met(found: Expectation, wanted: _Wanted) -> None:
    for name, own_targets in wanted.items():
        for place, target in own_targets.items():
            if not (rate := getattr(found.labels[place], name)) or rate.value < target:
                raise InputError(
                    f"a {name} of {target:g} for {found.labels[place].label!r} cannot hold beside "
                    "the other thresholds, --other and --min-confidence; ask for less of one"
                )


def _calibrate_spans(
    model: FittedModel,
    rule: DecisionRule,
    items: Sequence[Item],
    truths: Sequence[Answer],
    wanted: _Wanted,
) -> tuple[DecisionRule, Expectation]:
    """Spans have no shares to set, and their confidence is the fit's."""
    task, labels = model.task, rule.labels(model.task)
    assert isinstance(task, Extraction)
    if not (targeted := sorted(wanted["precision"].keys() | wanted["recall"].keys())):
        raise InputError(
            f"in {task.kind}, calibrate only sets thresholds; give --target-recall LABEL=0.9 "
            "(recall=) or --target-precision (precision=)"
        )
    proposals = list(propose(model, items))

    def judged(thresholds: dict[int, float]) -> tuple[DecisionRule, list[np.ndarray]]:
        """For each label, its spans' confidences and whether they are true. A miss has -1."""
        own = dataclasses.replace(rule, thresholds={labels[n]: t for n, t in thresholds.items()})
        marks: dict[Answer, list[tuple[float, bool]]] = {label: [] for label in labels}
        for item, truth, proposal in zip(items, truths, proposals, strict=True):
            true, found = task.as_spans(item, truth, record_of(model, proposal, own))
            missed, answered = {*read_spans(true)}, read_spans(found)
            for span, record in zip(answered, found, strict=True):
                marks[span.label].append((record["confidence"], span in missed))
            for span in missed.difference(answered):
                marks[span.label].append((-1, True))
        return own, [np.reshape(marks[label], (-1, 2)).T for label in labels]

    kept = rule.placed(task, rule.thresholds, "thresholds")
    _, marks = judged(kept | dict.fromkeys(targeted, 0.0))
    for place in targeted:
        (scores, right), targets = marks[place], (wanted[n].get(place) for n in Targets._fields)
        kept[place] = threshold_for(labels[place], scores, right > 0, *targets)
    rule, marks = judged(kept)
    rates = [(right[scores >= 0] > 0, scores[right > 0] >= 0) for scores, right in marks]
    each = [
        LabelExpectation(label, None, kept.get(n), *map(Rate.of, rates[n]))
        for n, label in enumerate(labels)
    ]
    found = Expectation(None, Rate.of(np.concatenate([right for right, _ in rates])), each)
    _check_met(found, wanted)
    return rule, found


def _light(prediction: Prediction) -> Prediction:
    """Without the encoder's states, which a large sample has no room for."""
    features = prediction.features._replace(scores=(), pairs=prediction.features.pairs[:1])
    return prediction._replace(features=features)


def _with_confidence(
    model: FittedModel,
    rule: DecisionRule,
    predictions: Sequence[Prediction],
    sets: Sequence[Sequence[Answer]],
) -> DecisionRule:
    """With the scale, and an offset for each fixed answer, that make the labels most probable."""
    from scipy.optimize import minimize

    multi_label, classes = model.task.multi_label, model.task.fixed_answers()
    decide, unscaled = Decider(model, rule), Decider(model, dataclasses.replace(rule, scale=0.0))
    shape = len(predictions), max(len(one.logits) for one in predictions)
    shift, evidence, right = np.full(shape, _ABSENT), np.zeros(shape), np.zeros(shape)
    for row, (one, own) in enumerate(zip(predictions, sets, strict=True)):
        cells = row, slice(len(one.logits))
        shift[cells] = unscaled.logits(one)
        evidence[cells] = decide.logits(one) - shift[cells]
        right[cells] = [answer in own for answer in one.features.answers]
    counted = right.any(1, keepdims=True) | multi_label  # A text of no class says nothing here.
    right /= 1 if multi_label else np.maximum(right.sum(1, keepdims=True), 1)

    def loss(found: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (scaled := np.exp(found[0]) * evidence) + shift + found[1:]
        if multi_label:
            surprise = np.logaddexp(0, logits) - right * logits
        else:
            surprise = -right * log_softmax(logits)
        excess = counted * (probabilities(logits, multi_label) - right)
        slope = np.r_[(excess * scaled).sum(), excess.sum(0) * bool(classes)]
        return surprise.sum() + found @ found / 2 / _SPREAD**2, slope + found / _SPREAD**2

    found = minimize(loss, np.zeros(1 + shape[1]), jac=True, method="L-BFGS-B").x
    offsets = dict(zip(classes, found[1:].tolist(), strict=True)) if classes else None
    return dataclasses.replace(rule, scale=float(np.exp(found[0])), offsets=offsets)


def threshold_for(
    label: Answer,
    scores: np.ndarray,
    right: np.ndarray,
    precision: float | None,
    recall: float | None,
) -> float:
    """The lowest threshold that shows the precision or, without one, the highest for the recall."""
    cuts = np.unique(scores[scores >= 0])[::-1]
    given, hits = (
        np.searchsorted(np.sort(-one), -cuts, "right") for one in (scores, scores[right])
    )
    allowed, size = np.ones(len(cuts), bool), int(right.sum())
    for name, target, totals in (
        ("recall", recall, np.full(len(cuts), size)),
        ("precision", precision, given),
    ):
        if target is None:
            continue
        if not size or _least(size, size) < target:
            raise InputError(
                f"the sample has {size} rows of {label!r}, too few to show a {name} of {target:g}; "
                "label more, or ask for less"
            )
        shown = allowed * np.array(list(map(_least, hits.tolist(), totals.tolist())))
        if not (allowed := shown >= target).any():
            beside = " at that recall" if name == "precision" and recall else ""
            raise InputError(
                f"the sample shows a {name} of at most {np.floor(100 * shown.max(initial=0)) / 100}"
                f" for {label!r}{beside}, not {target:g}; ask for less, label more rows, or add "
                "examples to the model"
            )
    place = np.flatnonzero(allowed)[-1 if precision else 0]
    # Halfway to the next row, so that rounding cannot move one across.
    return float((cuts[place] + (cuts[place + 1] if place + 1 < len(cuts) else 0)) / 2)


def _least(hits: int, total: int) -> float:
    return wilson(hits / total, total, _TARGET_LEVEL)[0]


def _expectation(
    task: Task,
    rule: DecisionRule,
    records: Sequence[Json],
    sets: Sequence[Sequence[Answer]],
    right: np.ndarray,
) -> Expectation:
    answers = [one["label"] or [] if task.multi_label else [one["label"]] for one in records]
    answered = np.array([one["label"] is not None for one in records])
    correct = np.array([{*one} == {*own} for one, own in zip(answers, sets, strict=True)])
    shares, thresholds, labels = rule.shares or {}, rule.thresholds or {}, []
    for label, own in zip(rule.labels(task), right.T, strict=True):
        given = np.array([label in one for one in answers])
        rates = Rate.of(own[given]), Rate.of(given[own])
        labels.append(LabelExpectation(label, shares.get(label), thresholds.get(label), *rates))
    return Expectation(Rate.of(answered), Rate.of(correct[answered]), labels)
