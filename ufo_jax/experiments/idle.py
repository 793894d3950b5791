"""Fields that are set but cannot act. A sweep sets one field for many methods, so they pass."""

from collections.abc import Collection

from ml_collections import ConfigDict

from ufo_jax.experiments.config import (
    AUTHORS_LOSS_TASKS,
    FROM_LANGUAGE_MODEL,
    PROBED,
    UNFITTED,
    UNTRAINED,
    default_config,
)


def idle_fields(config: ConfigDict) -> list[str]:
    """Those that differ from their defaults, yet change nothing for this task and method."""
    method, files = config.method, config.task == "files"
    trains, prototypes = method not in UNTRAINED, method in ("ufo", "protonet")
    may_replay = trains and method != "spans"
    replays = prototypes or (may_replay and config.source_queries)
    draws = method not in UNFITTED or (method == "majority" and files)
    acts = {
        "k": draws or (method == "majority" and config.train_fraction < 1),
        "seed": draws or (method == "majority" and config.train_fraction < 1),
        "train_fraction": method != "zero_shot",
        "recipe": trains or not config.conversion,
        "model": method != "spans" or not config.language_model,
        "language_model": method in FROM_LANGUAGE_MODEL,
        "probe": method in PROBED,
        "block_learning_rate": method in ("ufo", "spans"),
        **dict.fromkeys(("gate_gain", "leave_one_out"), method == "ufo"),
        "authors_adam": trains,
        "authors_loss": trains and method != "protonet" and config.task in AUTHORS_LOSS_TASKS,
        "feature": prototypes,
        "source_support": prototypes,
        "source_queries": may_replay,
        "source": replays,
        "data_dir": not files or (replays and config.source == "mnli"),
        "train_file": files,
        "eval_file": files,
        **dict.fromkeys(
            ("dev_every", "dev_limit", "patience"), trains and config.recipe == "paper"
        ),
        **dict.fromkeys(("steps", "learning_rate", "annealed", "dropout", "target_pairs"), trains),
        **dict.fromkeys(("trainable_layers", "memory_gb", "checkpoint_seconds"), trains),
    }
    defaults = default_config()
    return [field for field, does in acts.items() if not does and config[field] != defaults[field]]


def idle_notice(config: ConfigDict, leave_out: Collection[str] = ()) -> str | None:
    fields = [field for field in idle_fields(config) if field not in leave_out]
    if not fields:
        return None
    run = f"method {config.method} on task {config.task} under recipe {config.recipe}"
    return f"{run} does not use {', '.join(fields)}"
