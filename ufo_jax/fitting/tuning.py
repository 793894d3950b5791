"""Fine-tuning the NLI model's top layers. JAX is imported only if that happens."""

import dataclasses
from collections.abc import Sequence

from ufo_jax.data.episodes import EpisodeSizes, Pool
from ufo_jax.data.source import load_source
from ufo_jax.errors import ItemError, notices
from ufo_jax.fitting.config import FitConfig, Plan
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.start import has_prototypes
from ufo_jax.fitting.supervision import Example
from ufo_jax.inference.encoder import Encoder
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.tasks import Entailment, MultipleChoice, Task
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
    if has_prototypes(task) or isinstance(task, Entailment | MultipleChoice):
        return False
    return pairs_per_pass(task, labelled) > len(labelled.items)


def fine_tune(
    start: FittedModel, labelled: LabelledItems, examples: Sequence[Example], config: FitConfig
) -> Scorer:
    """The scorer of `start`, trained on the pairs that the examples ask about, if it is to be."""
    task, scorer = start.task, start.scorer
    assert scorer
    if not is_tuned(task, labelled, config) or not any(one.features.asked for one in examples):
        return scorer
    recipe, source = config.plan or _default_plan(task, labelled, scorer, config)
    target = target_pool(scorer, examples)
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
    encoder = config.opener.encoder("entailment", checkpoint, adaptation)
    return dataclasses.replace(scorer, encoder=encoder)


def _default_plan(task: Task, labelled: LabelledItems, scorer: Scorer, config: FitConfig) -> Plan:
    recipe = recipe_for(task, labelled, scorer.encoder.traits.width)
    recipe = recipe.updated(steps=config.steps, trainable_layers=config.trainable_layers)
    if config.source is None:
        return Plan(recipe.without_block(), ([], []))
    return Plan(recipe, load_source(config.source))


def target_pool(scorer: Scorer, examples: Sequence[Example]) -> Pool:
    inputs, items = [], []
    labels: list[str] = []
    for features, targets, _, place in (one for one in examples if one.features.asked):
        try:
            inputs += scorer.training_input([features.pairs[n] for n in features.asked])
        except ItemError as error:
            raise ItemError(place, error.reason) from None
        items.append(range(len(labels), len(inputs)))
        labels += [targets[n] for n in features.asked]
    marks = [mark for _, mark in inputs if mark is not None]
    return Pool([tokens for tokens, _ in inputs], labels, items, marks or None)
