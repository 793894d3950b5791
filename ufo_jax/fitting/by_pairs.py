"""The fit of a task whose items are read only as pairs."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.fitting.calibration import Candidates, Linear, Scores, calibrate, folds_of
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.probe import entailment_term, probe_term, similarity_term
from ufo_jax.fitting.supervision import Example, HeldOut, answers_taught, scored, solvable
from ufo_jax.inference.features import with_likeness, with_links
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.probe import PROBE
from ufo_jax.inference.terms.similarity import SIMILARITY

_FOLDS = 5


def fit_by_pairs(
    start: FittedModel, examples: Sequence[Example], tuned: Scorer, config: FitConfig
) -> tuple[FittedModel, HeldOut | None]:
    task, model = start.task, dataclasses.replace(start, scorer=tuned)
    used = [examples[n] for n in solvable(task, examples, config.seed)] if config.calibrates else []
    if not used:
        return model, None
    right, fixed = [one.right for one in used], task.fixed_answers()
    has_classes = all(list(one.features.answers) == fixed for one in used)
    # A class whose examples were all left out would fall behind, so then none has its own weights.
    has_own = has_classes and answers_taught(used) == answers_taught(examples)
    compares = task.kind in ("entailment", "choice") and tuned.search and tuned.search.encoder

    # That a class has no example says nothing against it.
    counted = np.any(right, 0) if has_classes else None
    all_taught = counted is None or bool(counted.all())

    def candidates(reader: FittedModel) -> Candidates:
        assert reader.scorer
        batch = with_links(task, reader.scorer, scored(reader, used))
        terms: dict[str, Scores | Linear] = {
            ENTAILMENT: entailment_term(
                task, [np.asarray(one.task_scores) for one in batch], all_taught
            ),
            PROBE: probe_term(task, batch, has_own),
        }
        if compares:
            terms[SIMILARITY] = similarity_term(task, with_likeness(tuned, batch))
        return terms

    groups = np.array([one.argmax() * has_classes for one in right])
    folds = folds_of(groups, np.array([one.place for one in used]), _FOLDS)
    terms, weights, held_out = calibrate(
        candidates(start),
        right,
        task.multi_label,
        counted=counted,
        folds=folds if config.reviews else None,
        trained=candidates(model) if tuned.encoder.traits.tuned else None,
    )
    return dataclasses.replace(model, terms=terms, weights=weights), HeldOut(used, folds, held_out)
