"""A decision rule, or a rare class, can leave a label that is never the answer."""

import dataclasses

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.examples import label_members
from ufo_jax.fitting.review import HeldOut
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.tasks.items import plain

_ROWS_TO_MISS = 5  # With fewer examples of a label, missing them all may be chance.


def report_unanswered(model: FittedModel, rule: DecisionRule, held_out: HeldOut) -> None:
    """Name each label that no held-out example gets, and the threshold that would find it."""
    if not (classes := model.task.fixed_answers()):
        return
    decide = Decider(model, dataclasses.replace(rule, other=None))
    records, unanswered = [], {plain(label): place for place, label in enumerate(classes)}
    for row, logits in zip(held_out.examples, held_out.logits, strict=True):
        records.append(decide(Prediction(row.features, {}, logits)))
        for label in label_members(records[-1]["label"]):
            unanswered.pop(label, None)
        if not unanswered:
            return
    for label, place in unanswered.items():
        own = zip(records, held_out.examples, strict=True)
        chances = [record["scores"][label] for record, row in own if row.right[place]]
        if len(chances) >= _ROWS_TO_MISS:
            threshold = float(f"{0.9 * np.median(chances):.2g}")
            notices.warning(
                "this model would seldom or never answer %r: none of its held-out examples gets "
                "it. --threshold %s=%g (thresholds=)%s would find over half of those that have it",
                *(label, label, threshold),
                ", with no higher --min-confidence," * (rule.min_confidence > threshold),
            )
