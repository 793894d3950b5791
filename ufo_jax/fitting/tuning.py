"""Fine-tuning the NLI model's top layers. JAX is imported only if that happens."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.data.episodes import EpisodeSizes, Pool
from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting.config import FitConfig, Plan
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.supervision import Example, pair_classes
from ufo_jax.inference.encoder import Encoder
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.tagger import TAGGER
from ufo_jax.tasks import Task
from ufo_jax.training.recipes import Recipe, default_recipe


def pairs_per_pass(task: Task, labelled: LabelledItems) -> int:
    """How many pairs one pass over the examples trains on, judged from the first."""
    each = min(len(task.pairs(labelled.items[0])), EpisodeSizes().pairs_per_item)
    return each * len(labelled.items)


def recipe_for(task: Task, labelled: LabelledItems, width: int) -> Recipe:
    ranking = "none" if task.multi_label else task.pair_ranking
    return default_recipe(width, len(labelled.items), pairs_per_pass(task, labelled), ranking)


def is_tuned(task: Task, labelled: LabelledItems, config: FitConfig) -> bool:
    """Unasked, only where an item's pairs differ in a word or two, which a probe cannot see."""
    if config.plan or config.steps is not None:
        return bool(config.plan or config.steps)
    if config.source is not None:
        return True
    unasked = task.kind in ("coreference", "custom")
    return unasked and pairs_per_pass(task, labelled) > len(labelled.items)


def checked_tuning(
    task: Task, labelled: LabelledItems, config: FitConfig, previous: FittedModel | None
) -> FitConfig:
    """A setting of fine-tuning acts, or is refused."""
    if config.plan and task.needs_examples():
        notices.warning("these labels are not classes of entailment, so only the probe learns")
        return dataclasses.replace(config, plan=None, calibrates=True)
    if previous or not (setting := config.tuning_setting):
        return config
    if TAGGER in task.term_names():
        cause = "extraction fine-tunes nothing"
    elif task.needs_examples():
        cause = "these labels are not classes of entailment, so nothing is fine-tuned"
    elif config.fast:
        cause = "a fast model learns from the entailment model only through unlabelled texts"
    elif not is_tuned(task, labelled, config):
        cause = "this fit does not fine-tune unless it is given steps above 0"
    else:
        return config
    raise InputError(f"{setting} would change nothing, as {cause}; leave it out")


def fine_tune(
    start: FittedModel,
    labelled: LabelledItems,
    ask: Callable[[int], Example],
    config: FitConfig,
    previous: FittedModel | None,
) -> Scorer:
    """The scorer of `start`: trained if it is to be, or with the layers that `previous` trained."""
    task, scorer = start.task, start.scorer
    assert scorer
    if previous and previous.scorer and (kept := previous.scorer.encoder).traits.tuned:
        return dataclasses.replace(scorer, encoder=kept)
    if previous or not is_tuned(task, labelled, config):
        return scorer
    examples = [_with_right_pairs(start, ask(n)) for n in range(len(labelled.items))]
    if not any(row.features.asked for row in examples):
        return scorer
    recipe, source = config.plan or _default_plan(task, labelled, scorer, config)
    target = target_pool(task, scorer, examples)
    if recipe.needs_contrast and len(set(target.labels)) == 1:
        # They would only teach the model to give their answer to everything.
        notices.warning(
            "every example has the same kind of answer, so the entailment model stays "
            "zero-shot; add an example with another answer"
        )
        return scorer

    from ufo_jax.models.backbone import load_backbone
    from ufo_jax.runtime.jax_encoder import JaxEncoder, runner_at
    from ufo_jax.training.adapt import adapt, source_pool
    from ufo_jax.training.loop import LoopOptions

    def dev_score(encoder: Encoder) -> float:
        assert config.dev_score
        trained = dataclasses.replace(scorer, encoder=encoder)
        alone = {name: term for name, term in start.terms.items() if "pairs" in term.reads}
        return config.dev_score(FittedModel(task, alone, dict.fromkeys(alone, 1.0), trained))

    checkpoint = scorer.encoder.checkpoint
    backbone = load_backbone(checkpoint.name, checkpoint.role, checkpoint.revision)
    adaptation = adapt(
        JaxEncoder(runner_at(backbone, config.precision), cache=config.cache),
        recipe,
        source_pool(backbone.tokenizer, scorer.max_length, *source),
        target,
        config.seed,
        config.loop or LoopOptions(progress=config.progress, shared_cache=config.cache),
        dev_score if config.dev_score else None,
    ).adaptation
    encoder = config.opener.encoder("entailment", checkpoint, adaptation, scorer.encoder.precision)
    return dataclasses.replace(scorer, encoder=encoder)


def _default_plan(task: Task, labelled: LabelledItems, scorer: Scorer, config: FitConfig) -> Plan:
    recipe = recipe_for(task, labelled, scorer.encoder.traits.width)
    recipe = recipe.updated(steps=config.steps, trainable_layers=config.trainable_layers)
    if config.source is None:
        return Plan(recipe.without_block(), ([], []))
    return Plan(recipe, load_source(config.source))


def _with_right_pairs(start: FittedModel, example: Example) -> Example:
    """An example trains on its right labels, even if the shortlist misses them."""
    if not start.shortlist:
        return example
    worded = start.shortlist.worded
    asked = np.union1d(np.array(example.features.asked, int), worded[example.right[worded]])
    return example.asking(asked.tolist())


def target_pool(task: Task, scorer: Scorer, examples: Sequence[Example]) -> Pool:
    inputs, items = [], []
    labels: list[str] = []
    for example in (row for row in examples if row.features.asked):
        features, targets = example.features, pair_classes(task, example)
        try:
            inputs += scorer.training_input([features.pairs[n] for n in features.asked])
        except ItemError as error:
            raise ItemError(example.place, error.reason) from None
        items.append(range(len(labels), len(inputs)))
        labels += [targets[n] for n in features.asked]
    marks = [mark for _, mark in inputs if mark is not None]
    return Pool([tokens for tokens, _ in inputs], labels, items, marks or None)
