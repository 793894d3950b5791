import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ufo_jax import InputError
from ufo_jax.cli.parser import build_parser
from ufo_jax.experiments import launch, run, sweep, workdir
from ufo_jax.experiments.config import check_config, default_config
from ufo_jax.experiments.datasets import load_dataset
from ufo_jax.experiments.own_files import TASK_FIELDS, recommending, task_options
from ufo_jax.store.manifest import read_manifest

ROOT = Path(__file__).parents[2]
PAIRS = "a,b,c,y\nIt rains,hard,It is wet,1\nHe sleeps,well,He runs,0\nWe eat,now,We dine,1\n"
COLUMNS = ("premise=a,b", "hypothesis=c", "label=y")
TEXTS = "text,label\nwhere is it,late\ntoo dear,cost\nstill waiting,late\nso much money,cost\n"


@pytest.fixture
def on_file(tiny_model, tmp_path):
    def config(content, saved_as="utf-8", **fields):
        (file := tmp_path / "own.csv").write_text(content, saved_as)
        files = {"task": "files", "train_file": str(file), "eval_file": str(file)}
        return default_config(**files | {"model": tiny_model, "method": "probe", "k": -1} | fields)

    return config


def test_every_task_flag_of_the_command_has_a_field():
    command = vars(build_parser().parse_args(["check", "FILE"]))
    flags = command.keys() - {"command", "json", "question"}  # A run has one question.
    given = {field: ("a=b",) if one == () else "utf-8" for field, one in TASK_FIELDS.items()}
    given |= {field: True for field, one in TASK_FIELDS.items() if one is False}
    options = vars(task_options(default_config(**given, train_file="FILE")))
    assert {flag for flag, value in options.items() if value} == flags


def test_train_py_takes_columns_and_a_positive_label(on_file, tmp_path):
    config = on_file(PAIRS)
    fields = ("model", "method", "train_file", "eval_file")
    flags = [f"--config.{field}={config[field]}" for field in fields]
    flags += ["--config.positive=1", *(f"--config.column={column}" for column in COLUMNS)]
    command = [sys.executable, "train.py", "--config=configs/quickstart.py", *flags]
    done = subprocess.run(
        [*command, f"--workdir={tmp_path / 'run'}"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    first = workdir.read_predictions(tmp_path / "run")[0]
    assert (first["row"], list(first["scores"])) == (1, ["1", "0"])
    assert first["item"][0].split() == ["It", "rains", "hard"]
    assert read_manifest(tmp_path / "run" / "model")["settings"]["columns"]["premise"] == "a,b"


def test_a_sweep_repeats_a_field_as_the_command_repeats_a_flag():
    overrides = ["positive=1", *(f"column={column}" for column in COLUMNS)]
    config = sweep.load_config(str(ROOT / "configs" / "quickstart.py"), overrides)
    assert (config.positive, config.column) == ("1", COLUMNS)


def test_the_wording_and_the_encoding_reach_the_task(on_file, tmp_path):
    (described := tmp_path / "described.json").write_text('{"cost": "It is dear."}')
    fields = {"template": "It is {}.", "labels": ("late", "cost", "lost"), "encoder": "none"}
    fields |= {"descriptions": str(described), "describe": ("lost=It is gone.",)}
    dataset = load_dataset(on_file(TEXTS + "příliš,cost\n", "cp1250", encoding="cp1250", **fields))
    assert dataset.task.hypotheses == ("It is late.", "It is dear.", "It is gone.")
    assert dataset.task.encoder is None
    assert dataset.evaluation.split.items[-1] == dataset.examples.items[-1] == "příliš"


def test_the_kind_and_the_none_label_reach_the_task(on_file):
    rows = "text,head,tail,label\nA made B,A,B,made\nA saw B,A,B,zilch\n"
    assert load_dataset(on_file(rows, none_label="zilch")).task.answers()[-1] == "zilch"
    assert load_dataset(on_file(rows, kind="classification")).task.kind == "classification"


@pytest.mark.parametrize("method", ["probe", "majority"])
def test_several_labels_a_text_are_scored_as_a_set(on_file, tmp_path, method):
    config = on_file(TEXTS + "dear and slow,late;cost\nslow,late\n", multi_label=True)
    config.method = method
    results = run.run(config, tmp_path / "run")
    rows = workdir.read_predictions(tmp_path / "run")
    assert rows[4]["label"] == ["cost", "late"]
    right = sum(row["prediction"] == row["label"] for row in rows)
    assert results["score"] == pytest.approx(100 * right / 6)
    assert method != "majority" or right == 3


def test_a_share_of_the_users_file_is_taken(on_file):
    assert len(load_dataset(on_file(TEXTS, train_fraction=0.5)).examples.items) == 2


def test_a_sample_keeps_its_row_numbers(on_file):
    evaluation = load_dataset(on_file(TEXTS, eval_limit=2)).evaluation
    texts = [TEXTS.splitlines()[row].split(",")[0] for row in evaluation.rows]
    assert texts == evaluation.split.items and len(texts) == 2


def test_changed_wording_is_refused_even_by_an_older_workdir(on_file, tmp_path):
    (described := tmp_path / "described.json").write_text('{"cost": "It is dear."}')
    config = on_file(TEXTS, method="zero_shot", descriptions=str(described))
    run.run(config, folder := tmp_path / "run")
    described.write_text('{"cost": "It is cheap."}')
    with pytest.raises(InputError, match="wording: "):
        run.run(config, folder)
    saved = json.loads((folder / "config.json").read_text())
    del saved["wording"], saved["descriptions"]
    (folder / "config.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="descriptions: '' → "):
        run.run(config, folder)


@pytest.mark.parametrize(
    ("content", "fields", "advice"),
    [
        (PAIRS, {"column": COLUMNS}, "(--config.positive=LABEL)"),
        (PAIRS, {"kind": "entailment"}, "--config.column=premise=NAME"),
        (TEXTS + "both,late;cost\n", {}, "pass --config.multi_label=True"),
        (TEXTS, {"positive": "late"}, "--config.positive is for entailment"),
        (TEXTS, {"column": ("text",)}, "config.column has 'text'; give ROLE=NAME"),
        (TEXTS, {"encoding": "nonsense"}, "config.encoding is 'nonsense'"),
    ],
)
def test_an_error_recommends_what_train_py_has(on_file, tmp_path, capsys, content, fields, advice):
    assert launch.launch(on_file(content, **fields), str(tmp_path / "run"), "", 1, 0, 60) == 2
    assert advice in capsys.readouterr().err


def test_every_flag_that_a_reader_or_a_task_names_becomes_a_field(caplog):
    files = [file for part in ("files", "tasks") for file in ROOT.glob(f"ufo_jax/{part}/*.py")]
    named = {flag for file in files for flag in re.findall(r"--[a-z][a-z-]+", file.read_text())}
    with recommending("--set "):
        launch.notices.warning("%s", ", ".join(named - {"--question"}))
    fields = [one.removeprefix("--set ").split("=")[0] for one in caplog.messages[0].split(", ")]
    assert len(fields) > 5 and set(fields) <= set(default_config().keys())


def test_a_benchmark_refuses_the_settings_of_files():
    with pytest.raises(InputError, match="config.positive needs task files"):
        check_config(default_config(positive="1"))
