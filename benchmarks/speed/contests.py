"""The rows of the speed table: who runs, and on which pairs."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.pairs import rte_dev, training_job
from benchmarks.speed.worker import Job

OURS = "ufo-jax"
ROWS = ("training", "scoring_small", "scoring_large", "short_pair", "whole_process")


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    options: Job = field(default_factory=dict)
    warms_itself: bool = False  # in `prepare`, which spares it the whole of turn 0
    timed_once: bool = False


@dataclass(frozen=True)
class Contest:
    title: str
    job: Job
    contenders: list[Contender]
    calls_per_turn: int = 1


def build_contest(row: str, data_dir: Path, repeats: int, pairs: int) -> Contest:
    if row == "training":
        return _training(data_dir, repeats)
    if row == "short_pair":
        return _short_pair(data_dir)
    if row == "whole_process":
        return _whole_process(data_dir)
    return _scoring(data_dir, row.removeprefix("scoring_"), pairs)


def _training(data_dir: Path, repeats: int) -> Contest:
    released = Contender(
        "PyTorch, released scheme",
        "torch_training",
        {"style": "released"},
        warms_itself=True,
        timed_once=True,
    )
    tuned = Contender(
        "PyTorch, sorted and dynamically padded",
        "torch_training",
        {"style": "sorted"},
        warms_itself=True,
    )
    return Contest(
        "One training step, `large`, SciTail, 32 + 30 + 20 pairs",
        {"model": "large", **training_job(data_dir, repeats + 1)},
        [Contender(OURS, "ours_training"), released, tuned],
    )


def _scoring(data_dir: Path, model: str, limit: int) -> Contest:
    pairs = rte_dev(data_dir, limit)
    onnx = [
        Contender(f"ONNX Runtime {name}", "onnx_runtime", {"precision": name}, warms_itself=True)
        for name in ("float32", "int8")
    ]
    return Contest(
        f"Scoring {len(pairs)} pairs of RTE dev, `{model}`",
        {"model": model, "max_length": 512, "pairs": pairs},
        [
            Contender(OURS, "ours_scoring"),
            Contender("`CrossEncoder`", "cross_encoder", warms_itself=True),
            *onnx,
        ],
    )


def _short_pair(data_dir: Path) -> Contest:
    shortest = min(rte_dev(data_dir, 0), key=lambda pair: len(pair[0] + pair[1]))
    return Contest(
        "One short pair, warm, `small`",
        {"model": "small", "max_length": 512, "pairs": [shortest]},
        [Contender(OURS, "ours_scoring"), Contender("`transformers` pipeline", "pipeline_pair")],
        calls_per_turn=20,
    )


def _whole_process(data_dir: Path) -> Contest:
    ours = ["-m", "ufo_jax", "predict", "small"]
    script = ["-m", "benchmarks.speed.pipeline_script", CHECKPOINTS["small"]]
    return Contest(
        "Predicting 10 rows, whole process, `small`",
        {"model": "small", "max_length": 512, "pairs": rte_dev(data_dir, 10)},
        [
            Contender(OURS, "whole_process", {"arguments": ours}),
            Contender("a script using the pipeline", "whole_process", {"arguments": script}),
        ],
    )
