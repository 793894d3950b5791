"""A command replaces only its own output, unchanged since, and never writes to an input."""

import shutil
from pathlib import Path

import pytest


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_refused(cli, command, message):
    before, result = everything(), cli(*command)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert everything() == before


@pytest.mark.parametrize(
    ("command", "flag", "name"),
    [
        ("predict", "--out", "out.csv"),
        ("suggest", "--out", "out.csv"),
        ("evaluate", "--report", "out.html"),
    ],
)
def test_a_file_is_replaced_only_if_it_is_as_it_was_written(cli, fitted, command, flag, name):
    Path("rows.csv").write_text("text,label\nlate box,shipping\ntoo dear,billing\n")
    run, file = [command, fitted, "rows.csv", flag, name], Path(name)
    file.write_text("mine")
    assert_refused(cli, run, "--overwrite")
    assert cli(*run, "--overwrite").status == 0
    written = file.read_text()
    assert cli(*run).status == 0
    file.write_text(written + "filled in")
    assert_refused(cli, run, "--overwrite")
    assert cli(*run, "--overwrite").status == 0
    assert file.read_text() == written


def test_a_file_that_is_edited_while_the_model_works_is_left(cli, fitted, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: Path("out.csv").write_text("mine"))
    assert cli("predict", fitted, "tickets/new.csv", "--out", "out.csv").status == 2
    assert Path("out.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "command",
    [
        "fit texts --out texts",
        "fit texts --out texts/model",
        "fit tickets/train.csv --unlabelled texts --out texts",
        "fit tickets/train.csv --model base --out base",
        "add m texts --out texts",
        "predict m texts --out texts/out.csv --overwrite",
        "suggest m tickets/new.csv --out tickets/new.csv --overwrite",
        "evaluate m texts --report texts/page.html --overwrite",
    ],
)
def test_nothing_is_written_to_an_input(cli, fitted, tiny_model, command):
    shutil.copytree(fitted, "m")
    shutil.copytree(tiny_model, "base")
    for label in ("billing", "shipping"):
        Path("texts", label).mkdir(parents=True)
        Path("texts", label, "one.txt").write_text(f"A text on {label}.")
    assert_refused(cli, command.split(), "overwrite an input")


def test_a_model_and_an_export_take_no_other_folders_place(cli, fitted, no_model):
    shutil.copytree(fitted, "m")
    Path("site").mkdir()
    Path("site/manifest.json").write_text('{"name": "my web app"}')
    assert_refused(cli, ["fit", "tickets/train.csv", "--out", "site"], "will not replace")
    for folder in ("m", "site", "tickets"):
        assert_refused(cli, ["export", "m", "--out", folder], "holds other files")


def test_add_leaves_another_programs_manifest(cli, fitted):
    Path("site").mkdir()
    Path("site/manifest.json").write_text('{"name": "my web app"}')
    assert_refused(cli, ["add", fitted, "tickets/test.csv", "--out", "site"], "will not replace")


@pytest.mark.parametrize(
    "command",
    [
        "predict m tickets/new.csv --out m/answers.csv",
        "predict m tickets/new.csv --out CONTENT/examples.json",
        "suggest m tickets/new.csv --out CONTENT/arrays.safetensors",
        "evaluate m tickets/test.csv --report m/page.html",
        "predict base entailment/test.csv --out base/config.json",
        "predict base entailment/test.csv --out m/manifest.json",
        "predict base entailment/test.csv --out CONTENT/examples.json",
    ],
)
def test_no_file_is_written_into_a_model(cli, fitted, tiny_model, no_model, command):
    shutil.copytree(fitted, "m")
    shutil.copytree(tiny_model, "base")
    words = command.replace("CONTENT", str(next(Path("m").glob("ufo-*")))).split()
    assert_refused(cli, [*words, "--overwrite"], "name another place")


def test_a_model_gives_way_only_to_one_with_all_its_examples(cli, tiny_model):
    def fit(rows, *flags):
        Path("rows.csv").write_text("text,label\n" + "\n".join(rows))
        return ["fit", "rows.csv", "--model", tiny_model, "--out", "m", *flags]

    rows = ["late box,post", "lost box,post", "too dear,pay", "paid twice,pay"]
    assert cli(*fit(rows[:3])).status == 0
    assert cli(*fit(rows[::-1])).status == 0
    assert_refused(cli, fit(rows[1:]), "1 example(s) that the new one lacks")
    assert_refused(cli, fit(["late box,pay", *rows[1:]]), "--overwrite")
    assert_refused(cli, ["fit", "choice/train.jsonl", "--out", "m"], "4 example(s)")

    for name in ("first", "second"):
        Path(f"{name}.csv").write_text(f"text,label\nthe {name} bill,pay\n")
    assert cli("add", "m", "first.csv", "--out", "n").status == 0
    assert cli("add", "m", "first.csv", "--out", "n").status == 0
    assert_refused(cli, ["add", "m", "second.csv", "--out", "n"], "1 example(s)")
    assert_refused(cli, ["add", "m", "second.csv", "--overwrite"], "--overwrite needs --out")
    assert cli("add", "m", "second.csv", "--out", "n", "--overwrite").status == 0

    assert cli(*fit(rows, "--no-examples")).status == 0
    assert_refused(cli, fit(rows), "without its examples")
    assert cli(*fit(rows[1:], "--overwrite")).status == 0
    assert "late box" not in next(Path("m").glob("*/examples.json")).read_text()


def test_a_calibrated_model_is_kept(cli, fitted):
    calibrate = ["calibrate", fitted, "tickets/test.csv", "--out", "m"]
    assert cli(*calibrate).status == cli(*calibrate).status == 0
    assert_refused(cli, ["fit", "tickets/train.csv", "--out", "m"], "was calibrated")
    assert_refused(cli, ["add", fitted, "tickets/more.csv", "--out", "m"], "was calibrated")
    other = cli("calibrate", fitted, "tickets/train.csv", "--out", "m")
    assert other.status == 2 and "was calibrated" in other.err
