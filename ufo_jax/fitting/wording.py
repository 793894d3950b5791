"""Choosing a template by the examples, where the user gave none."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.calibration import log_evidence
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.probe import entailment_term
from ufo_jax.fitting.prototypes import offset_term
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.constant import OFFSET
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.tasks import Classification, Pair, Task
from ufo_jax.tasks.base import entailment_log_odds
from ufo_jax.tasks.classification import UnchosenTemplate, by_text_alone

# The default suits topics. These suit qualities, feelings and opinions.
RIVALS = ("This text is {}.", "This text expresses {}.", "The sentiment of this text is {}.")
_PAIRS = 96  # For each template
_LABELS_ASKED = 4
_OPENING = 2000  # Characters of a text that are read for this


def best_worded(task: Task, examples: LabelledItems, scorer: Scorer, seed: int) -> Task:
    """The task with the template under which entailment best foretells the examples' labels."""
    if not by_text_alone(task) or not isinstance(task.template, UnchosenTemplate):
        return task
    tasks = [task, *(dataclasses.replace(task, template=template) for template in RIVALS)]
    worded = np.flatnonzero(task.meaningful)
    if len(worded) < 2 or tasks[1].hypotheses == task.hypotheses:
        return task
    random, each = np.random.default_rng(seed), min(_LABELS_ASKED, len(worded))
    texts, asked, right = [], [], []
    for index in random.permutation(len(examples.items)):
        own = np.intersect1d(task.positions(examples.labels[index]), worded)
        if len(own) or task.multi_label:
            texts.append(task.text(examples.items[index])[:_OPENING])
            asked.append([*own, *random.permutation(np.setdiff1d(worded, own))][:each])
            right.append(np.arange(each) < len(own))
        if len(texts) == _PAIRS // each:
            break
    if not texts:
        return task
    evidence = [_evidence(one, texts, asked, np.array(right), scorer) for one in tasks]
    best = tasks[int(np.argmax(evidence))]
    notices.info("Of %d templates, the examples favour %r", len(tasks), str(best.template))
    return best


def _evidence(
    task: Classification,
    texts: Sequence[str],
    asked: Sequence[Sequence[int]],
    right: np.ndarray,
    scorer: Scorer,
) -> float:
    questions = zip(texts, asked, strict=True)
    groups = [[Pair(text, task.hypotheses[n]) for n in labels] for text, labels in questions]
    log_probs = []
    for scores in scorer.score_groups(groups):
        if isinstance(scores, InputError):  # The hypothesis is too long for max_length.
            return -np.inf
        log_probs.append([score.log_probs for score in scores])
    terms = {ENTAILMENT: entailment_term(task, entailment_log_odds(np.array(log_probs)))}
    terms |= {OFFSET: offset_term(right)} if task.multi_label else {}
    return log_evidence(terms, right, task.multi_label)
