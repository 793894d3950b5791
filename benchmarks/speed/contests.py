"""The rows of the speed table: who runs, and on which pairs."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.pairs import rte_dev, training_job
from benchmarks.speed.worker import Job

OURS = "ufo-jax"
OURS_INT8 = f"{OURS}, int8"
OURS_EXPORTED = f"{OURS}, exported"
ROWS = (
    "training",
    "training_bfloat16",
    "scoring_small",
    "scoring_large",
    "int8_small",
    "int8_large",
    "int8_deberta",
    "precisions_small",
    "precisions_large",
    "short_pair",
    "whole_process",
)


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    options: Job = field(default_factory=dict)
    warms_itself: bool = False  # in `prepare`, which spares it the whole of turn 0
    timed_once: bool = False
    is_peer: bool = True  # and so runs in the peers' environment


@dataclass(frozen=True)
class Contest:
    title: str
    job: Job
    contenders: list[Contender]
    calls_per_turn: int = 1


_FLOAT32 = Contender(OURS, "ours_scoring", is_peer=False)
_INT8 = Contender(OURS_INT8, "ours_scoring", {"precision": "int8"}, is_peer=False)
_BFLOAT16 = Contender(f"{OURS}, bfloat16", "ours_scoring", {"precision": "bfloat16"}, is_peer=False)
_CROSS_ENCODER = Contender("`CrossEncoder`", "cross_encoder", warms_itself=True)
_ONNX = {
    name: Contender(f"ONNX Runtime {name}", "onnx_runtime", {"precision": name}, warms_itself=True)
    for name in ("float32", "int8")
}


def build_contest(row: str, data_dir: Path, repeats: int, pairs: int) -> Contest:
    if row.startswith("training"):
        return _training(data_dir, repeats, row.partition("_")[2] or "float32")
    if row == "short_pair":
        return _short_pair(data_dir)
    if row == "whole_process":
        return _whole_process(data_dir)
    kind, model = row.split("_")
    contenders = [_FLOAT32, _CROSS_ENCODER, *_ONNX.values()]
    if kind == "int8":
        contenders = [_INT8, _CROSS_ENCODER if model == "deberta" else _ONNX["int8"]]
    if kind == "precisions":
        contenders = [_FLOAT32, _BFLOAT16, _INT8, _ONNX["int8"]]
    return _scoring(data_dir, model, pairs, contenders)


def _training(data_dir: Path, repeats: int, precision: str) -> Contest:
    released = Contender(
        "PyTorch, released scheme",
        "torch_training",
        {"style": "released", "precision": "float32"},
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
        "One training step, `large`, SciTail, 32 + 30 + 20 pairs"
        + ("" if precision == "float32" else f", in {precision} but for the released scheme"),
        {"model": "large", "precision": precision, **training_job(data_dir, repeats + 1)},
        [Contender(OURS, "ours_training", is_peer=False), released, tuned],
    )


def _scoring(data_dir: Path, model: str, limit: int, contenders: list[Contender]) -> Contest:
    pairs = rte_dev(data_dir, limit)
    job = {"model": model, "max_length": 512, "pairs": pairs}
    return Contest(f"Scoring {len(pairs)} pairs of RTE dev, `{model}`", job, contenders)


def _short_pair(data_dir: Path) -> Contest:
    shortest = min(rte_dev(data_dir, 0), key=lambda pair: len(pair[0] + pair[1]))
    return Contest(
        "One short pair, warm, `small`",
        {"model": "small", "max_length": 512, "pairs": [shortest]},
        [_FLOAT32, _INT8, _ONNX["float32"], Contender("`transformers` pipeline", "pipeline_pair")],
        calls_per_turn=20,
    )


def _whole_process(data_dir: Path) -> Contest:
    def command(name: str, *arguments: str, **options: object) -> Contender:
        return Contender(name, "whole_process", {"arguments": arguments, **options}, is_peer=False)

    predict = "-m", "ufo_jax", "predict", "small"
    script = {"arguments": ["-m", "benchmarks.speed.pipeline_script", CHECKPOINTS["small"]]}
    return Contest(
        "Predicting 10 rows, from start to first answer, `small`",
        {"model": "small", "max_length": 512, "pairs": rte_dev(data_dir, 10)},
        [
            command(OURS, *predict, "--precision", "float32"),
            command(OURS_INT8, *predict, "--precision", "int8"),
            command(OURS_EXPORTED, exported=True),
            Contender("a script using the pipeline", "whole_process", script, timed_once=True),
        ],
    )
