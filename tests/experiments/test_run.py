import json
import math
from pathlib import Path

import jax
import numpy as np
import pytest

import ufo_jax
from ufo_jax import InputError
from ufo_jax.data import benchmarks
from ufo_jax.experiments import run, scores, sweep, tables, workdir
from ufo_jax.experiments.config import check_config, default_config
from ufo_jax.experiments.datasets import Scored
from ufo_jax.experiments.spans import SpanCoreference, SpanScorer
from ufo_jax.inference.encoder import Checkpoint
from ufo_jax.inference.model import FittedModel
from ufo_jax.runtime.opener import Opener
from ufo_jax.tasks import Coreference
from ufo_jax.tasks.paper import PaperCoreference

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize(
    ("task", "method", "recipe"),
    [
        ("scitail", "ufo", "default"),
        ("gap", "ufo", "paper"),
        ("scitail", "protonet", "default"),
        ("gap", "stilts", "default"),
        ("scitail", "target_only", "paper"),
    ],
)
def test_a_run_leaves_results_logs_and_a_model_that_scores_the_same(
    settings, tmp_path, task, method, recipe
):
    run.run(default_config(**settings, task=task, method=method, recipe=recipe), tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["used_dev_labels"] is (recipe == "paper")
    if training := results["settings"]["training"]:
        assert training["authors_adam"] is ((method, recipe) == ("ufo", "paper"))
    assert (results["split"], results["n"], results["k"]) == ("dev", 12, 2)
    assert "zero-shot" in run.closing_line(results)
    logged = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [row["step"] for row in logged if "l_S" in row] == [1, 2]
    assert ({"lambda", "source_accuracy", "target_accuracy"} <= logged[0].keys()) is (
        method == "ufo"
    )
    assert (logged[0]["l_S"] > 0) is (method in ("ufo", "protonet"))
    assert (logged[0]["l_T"] > 0) is (method != "protonet")
    assert b"l_T" in next((tmp_path / "tensorboard").iterdir()).read_bytes()

    assert not (tmp_path / "checkpoints").exists()
    assert results["settings"]["training"]["learning_rate"] > 0
    assert results["settings"]["training"]["trainable_layers"] == 1

    dev = benchmarks.load_split(task, "dev", settings["data_dir"])
    details = ufo_jax.load(tmp_path / "model").predict_details(dev.items)
    reopened = [np.array(list(one["scores"].values())) for one in details]
    assert benchmarks.evaluate(task, dev, reopened)[results["metric"]] == results["score"]


def test_the_default_recipe_never_opens_the_dev_split_and_the_probe_trains_nothing(
    settings, tmp_path, monkeypatch
):
    opened, load = [], benchmarks.load_split
    monkeypatch.setattr(benchmarks, "load_split", lambda *how: opened.append(how[1]) or load(*how))
    results = run.run(default_config(**settings, method="probe", eval_split="test"), tmp_path)
    assert sorted(opened) == ["test", "train"]
    assert results["steps"] == 0
    saved = ufo_jax.load(tmp_path / "model")._model
    assert saved.terms["probe"].own.any()
    assert saved.scorer.encoder.adaptation is None


@pytest.mark.parametrize("method", ["probe", "zero_shot", "majority"])
def test_a_run_leaves_what_a_paper_needs_and_no_path(settings, tmp_path, method):
    results = run.run(default_config(**settings, task="gap", method=method), tmp_path)
    rows = workdir.read_predictions(tmp_path)
    earned, possible = (sum(row[field] for row in rows) for field in ("earned", "possible"))
    assert len(rows) == 12 and 100 * earned / possible == pytest.approx(results["score"])
    if method != "majority":
        assert all((row["prediction"] == row["label"]) is (row["earned"] > 0) for row in rows)
    low, high = results["score_interval"]
    assert low <= results["score"] < high
    assert f"[{low:.2f}, {high:.2f}]" in run.closing_line(results)
    used = results["settings"]
    assert (used["max_length"], used["training"], used["probe"]) == (512, None, method == "probe")
    assert results["versions"]["jax"] == jax.__version__
    assert results["device"]["platform"] == jax.default_backend()
    assert str(tmp_path.parent) not in (tmp_path / "results.json").read_text()


def test_stilts_too_stays_zero_shot_on_one_kind_of_answer(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(Coreference, "targets", lambda *_: ["not_entailment"] * 2)
    assert run.run(default_config(**settings, task="gap", method="stilts"), tmp_path)["steps"] == 0
    assert ufo_jax.load(tmp_path / "model")._model.scorer.encoder.adaptation is None


def test_the_span_classifier_marks_the_mentions_and_trains(settings, tmp_path):
    item = benchmarks.load_split("gap", "dev", settings["data_dir"]).items[0]
    scorer = SpanScorer(Opener().encoder("entailment", Checkpoint(settings["model"])))
    tokens, marks = scorer.mark(SpanCoreference().pairs(item)[1])
    decode = scorer.encoder.tokenizer.decode
    assert [decode(tokens[marks == mark].tolist()) for mark in (1, 2)] == ["she", "Beth"]
    full = {"k": -1, "train_fraction": 0.5, "task": "gap", "method": "spans"}
    assert run.run(default_config(**settings | full), tmp_path)["examples"] == 6
    first = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[0])
    assert first["l_T"] > 0


def test_pretraining_gives_a_base_model_for_other_runs(settings, tmp_path):
    config = sweep.load_config(str(CONFIGS / "mnli.py"), ["steps=12", "learning_rate=0.01"])
    config.update(model=settings["language_model"], data_dir=settings["data_dir"])
    pretrained = run.run(config, tmp_path / "mnli")
    logged = (tmp_path / "mnli" / "metrics.jsonl").read_text().splitlines()
    assert json.loads(logged[-1])["l_T"] < math.log(3)
    model = str(tmp_path / "mnli" / "model")
    again = default_config(**settings | {"model": model}, task="mnli", method="zero_shot")
    assert run.run(again, tmp_path / "again")["score"] == pretrained["score"]
    assert ufo_jax.load(model).predict([("a", "b")])[0] in ufo_jax.tasks.Entailment().answers()


def test_the_papers_threshold_is_searched_on_dev(monkeypatch):
    logits = np.log([[0.3, 0.1, 0.5], [0.05, 0.2, 0.5]])
    monkeypatch.setattr(scores, "score_items", lambda *_: list(logits))
    items = [{"answer_index": answer, "pronoun": "he"} for answer in (0, 2)]
    split = benchmarks.Split(items, [None, None])
    dev = Scored(split, lambda rows: benchmarks.evaluate("gap", split, rows), None)
    model = FittedModel(PaperCoreference(), {}, {})
    assert scores.with_best_threshold(model, dev).task.threshold == 0.21
    assert scores.dev_score(model, dev) == 100


def test_a_finished_run_is_read_back_and_a_changed_config_refused(settings, tmp_path, monkeypatch):
    config = default_config(**settings, method="zero_shot")
    first = run.run(config, tmp_path)
    monkeypatch.delattr(run, "_carry_out")
    assert run.run(config, tmp_path) == first
    config.seed = 7
    with pytest.raises(InputError, match="seed: 42 → 7"):
        run.run(config, tmp_path)


def test_two_runs_on_one_workdir_are_refused(settings, tmp_path):
    with workdir.claim(tmp_path), pytest.raises(InputError, match="another run is using"):
        run.run(default_config(**settings), tmp_path)


@pytest.mark.parametrize(
    "fault", [{"method": "ufoo"}, {"k": 0}, {"eval_split": "train"}, {"method": "spans"}]
)
def test_a_bad_field_is_named(fault):
    with pytest.raises(InputError, match=f"config.{next(iter(fault))}"):
        check_config(default_config(**fault))


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("*.py")), ids=lambda file: file.stem)
def test_every_config_is_valid_and_the_papers_grids_are_whole(file):
    config = sweep.load_config(str(file), [])
    check_config(config)
    expected = {"table1": 4 * (2 + 5 * (4 * 4 + 2)), "figure4": 2 * 10 * 3}
    if file.stem in expected:
        assert len({place for _, place in sweep.cells(config, Path())}) == expected[file.stem]


def test_shards_of_a_sweep_share_one_folder(settings, tmp_path):
    overrides = [f"{field}={value}" for field, value in (settings | {"steps": 0}).items()]
    overrides += ["sweep.methods=majority,zero_shot,stilts", "sweep.ks=1", "sweep.seeds=42,16"]

    def shard(number):
        config = str(CONFIGS / "scitail.py")
        return sweep.run_sweep(config, str(tmp_path), overrides=overrides, shard=(number, 2))

    assert "2 of 4 runs are not finished" in shard(0)
    (tmp_path / "table.md").write_text("my notes")
    table = shard(1)
    (kept,) = tmp_path.glob("*-????????.*")
    assert kept.read_text() == "my notes"
    assert table == (tmp_path / "table.md").read_text()
    assert "| majority | 0 | 1 | 50.00 (60.40) |" in table
    assert "± 0.00 (81.64) |" in table
    assert "| SciTail | 1 | stilts | zero_shot | 12 | +0.00 | 1.000 | 1.000 |" in table
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert any((tmp_path / "activations").glob("*/*"))


def test_the_table_gives_the_mean_and_the_sample_deviation():
    assert tables.mean_and_deviation([80, 82, 87]) == "83.00 ± 3.61"


@pytest.mark.parametrize(
    "name", ["results.json", "predictions.jsonl", "config.json", "checkpoints/mine", "model/mine"]
)
def test_a_run_leaves_files_that_it_did_not_write(settings, tmp_path, name):
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.write_text('{"mine": 1}')
    with pytest.raises(InputError, match="use a new (folder|workdir)"):
        run.run(default_config(**settings, method="zero_shot"), tmp_path)
    assert file.read_text() == '{"mine": 1}'
    assert {path.name for path in tmp_path.iterdir()} <= {".lock", name.split("/")[0]}


@pytest.mark.parametrize("name", ["table.md", "plot.png", "runs.jsonl"])
def test_a_sweep_leaves_files_that_it_did_not_write(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"holds {name}"):
        sweep.run_sweep(str(CONFIGS / "scitail.py"), str(tmp_path))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
