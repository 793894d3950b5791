"""Every field acts, is refused, or is named in a notice, whatever the task and the method."""

import functools
import itertools
from pathlib import Path

import pytest

from tests.tiny import write_benchmarks, write_model
from ufo_jax import InputError
from ufo_jax.data import benchmarks
from ufo_jax.experiments import launch, methods
from ufo_jax.experiments.config import METHODS, check_config, default_config
from ufo_jax.experiments.datasets import load_dataset
from ufo_jax.experiments.idle import idle_fields
from ufo_jax.experiments.own_files import TASK_FIELDS

EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS = EXAMPLES / "tickets"
# These are read as the run goes on. test_own_files.py tries each of the task's own.
ELSEWHERE = {"cache_dir", "cache_gb", "progress", "sweep", *TASK_FIELDS}
OF_THE_LOOP = {"memory_gb": 1.0, "checkpoint_seconds": 1.0}
# The first value may be the one that the recipe has anyway.
ALTERNATIVES = {"probe": [False], "feature": ["first_token"], "conversion": ["default"]}
ALTERNATIVES |= {"annealed": [False], "leave_one_out": [False], "authors_adam": [False]}


@pytest.fixture(scope="module")
def changes(tmp_path_factory):
    data = write_benchmarks(tmp_path_factory.mktemp("other"))
    for file in data.glob("*/*"):
        file.write_text(file.read_text().replace(" the ", " that ").replace("coins", "notes"))
    (data / "more.csv").write_text((TICKETS / "train.csv").read_text() + "Well done,praise\n")
    return OF_THE_LOOP | {
        "recipe": "paper",
        "conversion": "paper",
        "model": str(write_model(tmp_path_factory.mktemp("model"), seed=5)),
        "language_model": str(write_model(tmp_path_factory.mktemp("plain"), seed=6, head=False)),
        "k": 1,
        "train_fraction": 0.5,
        "seed": 1,
        "trainable_layers": 1,
        "max_length": 40,
        "precision": "bfloat16",
        "probe": True,
        "steps": 77,
        "learning_rate": 0.7,
        "block_learning_rate": 0.7,
        "gate_gain": 7.0,
        "annealed": True,
        "leave_one_out": True,
        "authors_adam": True,
        "authors_loss": True,
        "dropout": 0.7,
        "feature": "means",
        "source_support": 7,
        "source_queries": 7,
        "target_pairs": 7,
        "data_dir": str(data),
        "source": str(EXAMPLES / "entailment" / "train.csv"),
        "train_file": str(data / "more.csv"),
        "eval_file": str(TICKETS / "train.csv"),
        "eval_split": "test",
        "eval_limit": 3,
        "dev_every": 7,
        "dev_limit": 3,
        "patience": 2,
    }


@pytest.fixture(autouse=True)
def every_benchmark(monkeypatch):
    """RTE and MCTest are made of SciTail's rows, and each file is read once."""
    load = benchmarks.load_split

    def load_split(name, part, folder):
        split = load("scitail" if name in ("rte", "mctest") else name, part, folder)
        if name != "mctest":
            return split
        question = {"question": "Who?", "options": list("abcd"), "answer_index": 0}
        items = [{"context": premise, **question} for premise, _ in split.items]
        return benchmarks.Split(items, ["a"] * len(items))

    monkeypatch.setattr(benchmarks, "load_split", functools.cache(load_split))
    for name in ("load_source", "has_nli_head", "load_backbone"):
        monkeypatch.setattr(methods, name, functools.cache(getattr(methods, name)))


def effect(config):
    """All that the run goes on to use."""
    check_config(config)
    method = methods.preset(config, dataset := load_dataset(config))
    scorers = [
        one and (one.model, one.role, one.precision, one.max_length, one.cut)
        for one in (method, methods.zero_shot_preset(config))
    ]
    used = [dataset.task, dataset.evaluation.split, config.eval_split, scorers, method.calibrates]
    used += [dataset.examples if config.method != "zero_shot" else None]
    if plan := method.plan:
        recipe = plan.recipe
        if recipe.head in ("classifier", "nearest"):  # No block.
            recipe = recipe.updated(block_learning_rate=0)
        if recipe.head not in ("gated", "anchored"):  # No gate, and no target query's prototypes.
            recipe = recipe.updated(gate_gain=0, leave_one_out=False)
        if recipe.head == "nearest":  # No target query.
            recipe = recipe.updated(authors_loss=False)
        if recipe.head == "classifier":  # No prototypes.
            recipe = recipe.updated(source_support=0)
        source = (recipe.sizes.source_support or recipe.sizes.source_queries) and plan.source
        used += [recipe, source, config.seed, *(config[field] for field in OF_THE_LOOP)]
        used += [dataset.dev and (dataset.dev.split, config.dev_every, config.patience)]
    return used


@pytest.mark.parametrize("task", [*benchmarks.NAMES, "files"])
def test_a_field_acts_or_the_user_is_told(settings, changes, task):
    assert {*changes, *ELSEWHERE, "task", "method"} == set(default_config().keys())
    config = default_config(task=task, k=3, data_dir=settings["data_dir"])
    config.update(model=settings["model"], language_model=settings["language_model"])
    if task == "files":
        config.update(train_file=str(TICKETS / "train.csv"), eval_file=str(TICKETS / "test.csv"))
    verdicts = {}
    for method, recipe in itertools.product(METHODS, ("default", "paper")):
        config.update(method=method, recipe=recipe, k=3)
        try:
            before = effect(config)
        except InputError:
            continue  # This task does not take this method or this recipe.
        for field, value in changes.items():
            if value != config[field]:
                verdicts[method, recipe, field] = verdict(config, field, value, before)
    assert {case: one for case, one in verdicts.items() if one.startswith("wrong")} == {}
    assert set(verdicts.values()) >= {"acts", "told"}


def verdict(config, field, value, before):
    usual = {"k": config.k, field: config[field]}
    try:
        if field == "train_fraction":
            config.k = -1
            before = effect(config)
        for one in (value, *ALTERNATIVES.get(field, ())):
            config[field] = one
            acts, told = effect(config) != before, field in idle_fields(config)
            if acts or told:
                return "wrongly told" if acts and told else "acts" if acts else "told"
        return "wrongly silent"
    except InputError as error:
        return (
            "refused" if value in str(error).split() or field in str(error) else f"wrong: {error}"
        )
    finally:
        config.update(usual)


def test_an_idle_field_gives_a_notice_and_the_run_goes_on(settings, tmp_path, caplog):
    config = default_config(**settings, method="zero_shot", probe=True, **{"sweep.ks": (1,)})
    assert launch.launch(config, str(tmp_path), "", 1, 0, 60) == 0
    assert "does not use k, language_model, probe, steps, trainable_layers" in caplog.text
    assert "does not use sweep" in caplog.text


@pytest.mark.parametrize("task", ["rte", "scitail", "mctest", "gap"])
def test_the_authors_loss_acts_wherever_their_scripts_use_it(settings, task):
    config = default_config(task=task, k=3, data_dir=settings["data_dir"], model=settings["model"])
    config.update(recipe="paper", authors_loss=True)
    recipe = methods.preset(config, load_dataset(config)).plan.recipe
    assert recipe.authors_loss == (task != "rte")
