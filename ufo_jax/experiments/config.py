"""An experiment's fields, their defaults, and their checks. docs/experiments.md explains each."""

import json

from ml_collections import ConfigDict, config_dict

from ufo_jax.data.benchmarks import NAMES
from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.errors import InputError
from ufo_jax.experiments.own_files import TASK_FIELDS
from ufo_jax.fitting.config import check_settings
from ufo_jax.inference.encoder import Json
from ufo_jax.tasks.registry import KINDS

METHODS = ("ufo", "probe", "zero_shot", "target_only", "protonet", "stilts", "majority", "spans")
UNFITTED = ("majority", "zero_shot")
UNTRAINED = (*UNFITTED, "probe")
PROBED = ("ufo", "stilts")  # The methods that `config.probe` decides for.
FROM_LANGUAGE_MODEL = ("target_only", "spans")
AUTHORS_LOSS_TASKS = ("scitail", "mctest", "gap")  # Their script for RTE has another.
PAPER_SEEDS = (42, 16, 32, 64, 128)
# These change how a run is carried out, not what it computes, so a resumed run may alter them.
OPERATIONAL = ("cache_dir", "cache_gb", "checkpoint_seconds", "progress", "sweep")
RECIPE_OVERRIDES = {
    "steps": int,
    "learning_rate": float,
    "block_learning_rate": float,
    "gate_gain": float,
    "annealed": bool,
    "leave_one_out": bool,
    "authors_adam": bool,
    "authors_loss": bool,
    "dropout": float,
    "feature": str,
    "source_support": int,
    "source_queries": int,
    "target_pairs": int,
}
_CHOICES = {
    "task": (*NAMES, "files"),
    "kind": ("", *KINDS),
    "method": METHODS,
    "recipe": ("default", "paper"),
    "conversion": ("", "default", "paper", "raw"),
    "feature": (None, "means", "first_token"),
    "eval_split": ("dev", "test"),
}
_LEAST = {
    "eval_limit": 0,
    "dev_limit": 0,
    "dev_every": 1,
    "patience": 0,
    "source_support": 1,
    "source_queries": 0,
    "target_pairs": 4,
    "learning_rate": 0,
    "block_learning_rate": 0,
    "gate_gain": 0,
    "memory_gb": 0,
    "cache_gb": 0,
}


def default_config(**overrides: object) -> ConfigDict:
    config = ConfigDict()
    config.task = "scitail"
    config.method = "ufo"
    config.recipe = "default"
    config.conversion = ""
    config.model = "large"
    config.language_model = ""
    config.k = 10
    config.train_fraction = 1.0
    config.seed = 42
    config.trainable_layers = TRAINABLE_LAYERS
    config.max_length = config_dict.placeholder(int)
    config.precision = "auto"
    config.probe = config_dict.placeholder(bool)
    for field, kind in RECIPE_OVERRIDES.items():
        config[field] = config_dict.placeholder(kind)

    config.data_dir = ""
    config.source = "builtin"
    config.train_file = ""
    config.eval_file = ""
    config.eval_split = "dev"
    config.eval_limit = 0
    config.dev_every = 5
    config.dev_limit = 0
    config.patience = 0
    config.update(TASK_FIELDS)

    config.memory_gb = 2.0
    config.cache_dir = ""
    config.cache_gb = 20.0
    config.checkpoint_seconds = 60.0
    config.progress = True

    config.sweep = ConfigDict()
    config.sweep.tasks = ()
    config.sweep.methods = ("zero_shot", "target_only", "protonet", "stilts", "ufo")
    config.sweep.ks = (1, 3, 5, 10)
    config.sweep.fractions = (1.0,)
    config.sweep.seeds = PAPER_SEEDS

    config.lock()
    config.update_from_flattened_dict(overrides)
    return config


def check_config(config: ConfigDict) -> None:
    for field, choices in _CHOICES.items():
        if config[field] not in choices:
            listed = ", ".join(filter(None, choices))
            raise InputError(f"config.{field} is {config[field]!r}; use one of {listed}")
    for field, least in _LEAST.items():
        if config[field] is not None and config[field] < least:
            raise InputError(f"config.{field} is {config[field]}; give {least} or more")
    check_settings(config.seed, config.steps, config.trainable_layers)
    rules = [
        (config.k > 0 or config.k == -1, "k must be 1 or more, or -1; zero_shot is a method"),
        (0 < config.train_fraction <= 1, "train_fraction must be above 0 and at most 1"),
        (config.train_fraction == 1 or config.k == -1, "train_fraction needs k=-1"),
        (0 <= (config.dropout or 0) < 1, "dropout must be from 0 to below 1"),
        (config.method != "spans" or config.task == "gap", "method spans needs task gap"),
        (
            config.method != "probe" or config.recipe == "default",
            "method probe needs recipe default",
        ),
        (
            not (config.probe and config.method in PROBED) or config.recipe == "default",
            "probe needs recipe default",
        ),
        (config.conversion != "raw" or config.task == "mctest", "conversion raw needs task mctest"),
    ]
    if config.task == "files":
        rules += [
            (config.train_file and config.eval_file, "task files needs train_file and eval_file"),
            (not config.conversion, "conversion needs a benchmark"),
            (config.recipe == "default", "recipe paper needs a benchmark, for its dev split"),
        ]
    else:
        rules += [(not config[field], f"{field} needs task files") for field in TASK_FIELDS]
    for holds, rule in rules:
        if not holds:
            raise InputError(f"config.{rule}; change it")


def identity(config: ConfigDict) -> Json:
    """The fields that decide a run's result, as they come back from JSON."""
    fields = {field: value for field, value in config.items() if field not in OPERATIONAL}
    return dict(json.loads(json.dumps(fields)))
