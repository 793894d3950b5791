import errno
import shutil
from pathlib import Path

import ufo_jax


def test_multi_label_from_fit_to_evaluate(cli, tiny_model):
    Path("many.csv").write_text("text,label\nlate,post\ndear,price\nboth,post|price\nhello,[]\n")
    flags = ["--multi-label", "--encoder", "none", "--seed", 3, "--steps", 0, "--max-length", 128]
    result = cli("fit", "many.csv", "--out", "runs/many", "--model", tiny_model, *flags)
    assert result.status == 0, result.err
    model = ufo_jax.load("runs/many")
    assert (model.seed, model.max_length, model.task_.encoder) == (3, 128, None)
    for answer in cli("predict", "runs/many", "many.csv").json:
        assert answer["label"] == [label for label, p in answer["scores"].items() if p > 0.5]
    (figures,) = cli("evaluate", "runs/many", "many.csv", "--json").json
    assert (figures["n"], [entry["support"] for entry in figures["classes"]]) == (4, [2, 2])


def test_k_samples_each_label_and_says_so(cli, tiny_model):
    flags = ["--model", tiny_model, "--k", 2, "--steps", 0]
    result = cli("fit", "tickets/train.csv", "--out", "m", *flags)
    assert result.status == 0
    assert "using 8 of 20 examples" in result.err


def test_an_example_that_the_model_refuses_is_named_by_its_row(cli, tiny_model):
    rows = f"premise,hypothesis,label\na,b,yes\nc,d,-\ne,{'long ' * 600},no\n"
    result = cli("fit", "-", "--out", "m", "--model", tiny_model, stdin=rows)
    assert result.status == 2
    assert "standard input, row 3" in result.err and not Path("m").exists()


def test_a_damaged_model_is_a_message(cli, fitted):
    shutil.copytree(fitted, "copy")
    Path("copy/manifest.json").write_text("{")
    result = cli("predict", "copy", "tickets/new.csv")
    assert result.status == 2
    assert "damaged" in result.err


def test_each_notice_is_given_once(cli, tiny_model):
    rows = "text,label\na,billing\nb,billing\nc,Billing\nd,biling\na,post\n"
    flags = ["--model", tiny_model, "--steps", 0, "--encoder", "none"]
    result = cli("fit", "-", "--out", "m", *flags, stdin=rows)
    for notice in ("differ only in case", "may be a typo", "row 1: the same text is in row 5"):
        assert result.err.count(notice) == 1


def test_a_failed_write_is_the_system_s_failure(cli, tiny_model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    result = cli("fit", "entailment/train.csv", "--out", "m", "--model", tiny_model, "--steps", 0)
    assert result.status == 1
    assert "No space left on device" in result.err.splitlines()[-1]


def test_a_saved_model_remembers_its_columns(cli, tiny_model):
    Path("own.csv").write_text("Note,body,Queue\nlate box,see above,post\ndear,see above,price\n")
    Path("plain.csv").write_text('text\n"late box\nsee above"\n"dear\nsee above"\n')
    columns = ["--column", "text=Note,body", "--column", "label=Queue"]
    flags = ["--model", tiny_model, "--steps", 0, "--encoder", "none"]
    assert cli("fit", "own.csv", "--out", "m", *columns, *flags).status == 0
    remembered, plain = cli("predict", "m", "own.csv"), cli("predict", "m", "plain.csv")
    assert (remembered.json, remembered.err) == (plain.json, "")
    assert "fitted with --column text=Note,body" in plain.err
    assert cli("predict", "m", "own.csv", "--column", "text=body").json != plain.json
    assert cli("evaluate", "m", "own.csv", "--json").json[0]["n"] == 2


def test_no_examples_is_refused_where_a_text_would_show(cli, tiny_model):
    command = ["fit", "-", "--out", "m", "--model", tiny_model, "--no-examples"]
    rows = "text,label\nlate,post\nlost,post\ndear,price\n"
    refused = cli(*command, stdin=rows)
    assert refused.status == 2 and "alone under 'price'" in refused.err
    assert not Path("m").exists()
    assert cli(*command, stdin=rows + "cheap,price\n").status == 0
    assert "does not hold all its examples" in cli("add", "m", "-", stdin=rows).err


def test_every_command_takes_a_base_that_has_moved(cli, tiny_model):
    shutil.copytree(tiny_model, "base")
    file = "tickets/train.csv"
    assert cli("fit", file, "--out", "m", "--model", "base", "--encoder", "none", "--steps", 0).out
    before = cli("predict", "m", file).json
    Path("base").rename("moved")
    assert "--base" in cli("predict", "m", file).err
    assert cli("predict", "m", file, "--base", "moved").json == before
    for command in (["evaluate", file], ["suggest", file], ["export", "--out", "e"], ["add", file]):
        result = cli(command[0], "m", *command[1:], "--base", "moved")
        assert result.status == 0, result.err
