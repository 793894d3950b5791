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
