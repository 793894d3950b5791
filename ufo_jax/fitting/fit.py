"""The one fit, which the estimator, the command and `train.py` all call."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from ufo_jax.errors import InputError, notices, without_notices
from ufo_jax.fitting.by_pairs import fit_by_pairs
from ufo_jax.fitting.by_text import fit_by_text
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.distillation import FEWEST_TEXTS, distilled, with_more_examples
from ufo_jax.fitting.examples import LabelledItems, unlabelled_items
from ufo_jax.fitting.extraction import fit_extraction
from ufo_jax.fitting.review import review
from ufo_jax.fitting.start import has_prototypes, open_scorer, zero_shot
from ufo_jax.fitting.supervision import Example, examples_of, stored
from ufo_jax.fitting.tuning import fine_tune, is_tuned
from ufo_jax.fitting.unlabelled import relabelled
from ufo_jax.fitting.wording import best_worded
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.scorer import Scorer
from ufo_jax.runtime.activation_cache import MemoryCache
from ufo_jax.tasks import Extraction, Task
from ufo_jax.tasks.base import Item

_CACHE_BYTES = 1 << 29


def fit(
    task: Task,
    labelled: LabelledItems,
    config: FitConfig,
    *,
    unlabelled: Any = None,
    previous: FittedModel | None = None,
) -> FittedModel:
    """Adapt a base model to the examples.

    >>> task, labelled = prepare(Classification(), ["Charged twice.", "Late."], ["pay", "post"])
    >>> model = fit(task, labelled, FitConfig(model="small"))

    Args:
        task: with its labels, as `examples.prepare` gives it.
        unlabelled: items like those to come.
        previous: a fit on some of these examples. Its template, its NLI model's fine-tuned layers
            and its unlabelled texts are kept as they are.
    """
    # Training, the terms and the review all pass the examples through the frozen layers.
    with contextlib.closing(MemoryCache(_CACHE_BYTES)) as scratch:
        config = dataclasses.replace(config, cache=config.cache or scratch)
        if (config.fast or unlabelled is not None) and not has_prototypes(task):
            what = "--fast (fast=True)" if config.fast else "--unlabelled (unlabelled=)"
            raise InputError(
                f"{what} is for classification of a text alone, with a sentence encoder; "
                "leave it out"
            )
        if isinstance(task, Extraction):
            return fit_extraction(task, labelled, config, previous)
        if not previous:
            _refuse_idle_tuning(task, labelled, config, unlabelled is not None)
        if config.plan and task.needs_examples():
            notices.warning("these labels are not classes of entailment, so only the probe learns")
            config = dataclasses.replace(config, plan=None, calibrates=True)
        scorer = open_scorer(task, config, previous)
        if previous and scorer.encoder.checkpoint.role != "nli":
            raise InputError(
                "this model was not built on an NLI model, so examples cannot be added"
            )
        if config.reviews and not previous:
            task = best_worded(task, labelled, scorer, config.seed)
        others = (
            None
            if unlabelled is None
            else unlabelled_items(task, unlabelled, labelled, config.seed)
        )
        fitter = _Fitter(task, labelled, scorer, config, previous)
        if config.fast:
            return fitter.fast(others)
        return fitter.full(relabelled(previous, task) if others is None else others)


@dataclasses.dataclass
class _Fitter:
    task: Task
    labelled: LabelledItems
    scorer: Scorer
    config: FitConfig
    previous: FittedModel | None

    def __post_init__(self) -> None:
        self._examples = examples_of(self.task, self.labelled)

    def full(self, unlabelled: Sequence[Item] | Unlabelled | None) -> FittedModel:
        """Every term that the task and the config allow."""
        config, examples = self.config, self._examples
        start = zero_shot(self.task, config, self.previous, self.scorer)
        kept = stored(examples, self.labelled.labels, config.seed)
        start.check_language([example.premise for example in kept])

        def tune(some: Sequence[Example]) -> Scorer:
            if not self.previous:
                return fine_tune(start, self.labelled, some, config)
            adaptation = self.previous.scorer.encoder.adaptation if self.previous.scorer else None
            checkpoint = self.scorer.encoder.checkpoint
            encoder = config.opener.encoder("entailment", checkpoint, adaptation)
            return dataclasses.replace(self.scorer, encoder=encoder)

        if start.shortlist:
            model, held_out = fit_by_text(start, examples, tune, config, unlabelled)
        else:
            model, held_out = fit_by_pairs(start, examples, tune(examples), config)
        found = review(start, held_out, config.seed) if held_out and config.reviews else None
        return dataclasses.replace(model, fitted=True, examples=kept, review=found)

    def fast(self, items: Sequence[Item] | None) -> FittedModel:
        """Given unlabelled texts enough, a full model teaches it."""
        config, previous = self.config, self.previous
        given = relabelled(previous, self.task) if items is None else None
        if previous and given and given.distilled:
            return with_more_examples(self._student(), previous, self._examples, given, config)
        if items is None or len(items) < FEWEST_TEXTS:
            if items is not None or not previous:
                notices.warning(
                    "a fast model learns much of what it knows through unlabelled texts; give some "
                    "hundreds with --unlabelled (unlabelled=), and it will be right more often"
                )
            return self.full(given or items)
        like = previous and dataclasses.replace(previous, embedder=None)
        teaching = dataclasses.replace(
            self, config=dataclasses.replace(config, fast=False), previous=like
        )
        return distilled(self._student(), teaching.full(items), self._examples, items, config)

    @without_notices()
    def _student(self) -> FittedModel:
        """Before it is taught."""
        frozen = dataclasses.replace(self.config, steps=0, source=None, reviews=False)
        return dataclasses.replace(self, config=frozen).full(None)


def _refuse_idle_tuning(
    task: Task, labelled: LabelledItems, config: FitConfig, has_unlabelled: bool
) -> None:
    if not (setting := config.tuning_setting):
        return
    if task.needs_examples():
        cause = "these labels are not classes of entailment, so nothing is fine-tuned"
    elif config.fast and not has_unlabelled:
        cause = "a fast model learns from the entailment model only through unlabelled texts"
    elif not is_tuned(task, labelled, config):
        cause = "this fit does not fine-tune unless it is given steps above 0"
    else:
        return
    raise InputError(f"{setting} would change nothing, as {cause}; leave it out")
