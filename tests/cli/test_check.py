import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("file", "kind", "rows"),
    [
        ("tickets/train.csv", "classification", 20),
        ("tickets/test.csv", "classification", 60),
        ("entailment/train.csv", "entailment", 9),
        ("choice/train.jsonl", "choice", 8),
        ("coreference/train.csv", "coreference", 8),
        ("relation/train.csv", "relation", 8),
    ],
)
def test_examples_are_read_whole_and_without_notice(cli, file, kind, rows):
    result = cli("check", file, "--json")
    (found,) = result.json
    assert (found["task"], found["rows"], sum(found["labels"].values())) == (kind, rows, rows)
    assert result.err == ""


def test_unlabelled_rows_are_skipped_and_counted(cli):
    result = cli("check", "-", "--json", stdin="text,label\na,x\nb,-\nc,-1\nd,\ne,y\n")
    (found,) = result.json
    assert (found["rows"], found["skipped"], found["labels"]) == (5, 3, {"x": 1, "y": 1})
    assert [row["row"] for row in found["first_rows"]] == [1, 5]
    assert result.err.count("skipped 3 rows") == 1


def test_spellings_are_unified_and_typos_reported(cli):
    labels = ["billing", "billing", "Billing ", "biling", "shipping"]
    result = cli("check", "-", "--json", stdin="text,label\n" + "".join(f"a,{x}\n" for x in labels))
    assert result.json[0]["labels"] == {"billing": 3, "biling": 1, "shipping": 1}
    assert "'biling' may be a typo" in result.err


def test_entailment_spellings_count_as_one_label(cli):
    rows = "premise,hypothesis,label\na,b,entails\nc,d,TRUE\ne,f,entails\ng,h,not_entailment\n"
    (found,) = cli("check", "-", "--json", stdin=rows).json
    assert found["labels"] == {"entails": 3, "not_entailment": 1}


def test_zero_and_one_need_positive(cli):
    rows = "premise,hypothesis,label\na,b,0\nc,d,1\n"
    refused = cli("check", "-", stdin=rows)
    assert refused.status == 2
    assert "standard input" in refused.err and "--positive" in refused.err
    assert cli("check", "-", "--positive", "1", stdin=rows).status == 0


def test_flags_reach_the_columns_and_hypotheses(cli):
    Path("own.csv").write_text("Subject,Queue\nLate again,shipping\nWrong price,billing\n")
    Path("words.json").write_text('{"billing": "Overridden."}')
    (found,) = cli(
        *("check", "own.csv", "--json", "--column", "text=Subject", "--column", "label=Queue"),
        *("--template", "On {}.", "--descriptions", "words.json", "--describe", "billing=1=1."),
    ).json
    assert found["first_rows"][0] == {"row": 1, "text": "Late again", "label": "shipping"}
    assert found["hypotheses"] == ["1=1.", "On shipping."]


def test_a_file_to_predict_has_its_items_checked(cli):
    rows = "text,pronoun,candidates\nAnn left.,she,Ann|Bea\nAnn said she left.,she,Ann|Bea\n"
    result = cli("check", "-", "--json", stdin=rows)
    assert (result.json[0]["rows"], result.json[0]["skipped"]) == (2, 1)
    assert "row 1: the pronoun 'she' is not a word" in result.err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_control_characters_do_not_reach_the_terminal(cli, flags):
    rows = '{"text": "a\\u001b[2Jb\\u009b", "label": "x\\u0007"}\n{"text": "c", "label": "y"}\n'
    result = cli("check", "-", *flags, stdin=rows)
    assert "[2Jb" in result.out
    assert not set("\x1b\x9b\x07") & set(result.out + result.err)


def test_help_and_check_import_nothing_heavy(cli):
    script = (
        "import sys; from ufo_jax.cli.main import main\n"
        "assert main(['check', 'tickets/train.csv']) == 0\n"
        "try: main(['--help'])\n"
        "except SystemExit: pass\n"
        "print({'jax', 'transformers', 'orbax', 'scipy', 'pyarrow'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.endswith("set()\n"), done.stdout + done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(cli, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "ufo_jax", "check", "tickets/train.csv"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "ufo-jax: error: standard output: No space left on device\n"


def test_repeated_texts_are_named_by_row(cli):
    rows = "text,label\nsame,a\nskipped,\nSame ,A\nboth,a\nother,b\nboth,b\n"
    result = cli("check", "-", stdin=rows)
    assert "row 1: the same text is in row 3, with the same label" in result.err
    assert "row 4: the same text is in row 6, and the labels differ: 'a', 'b'" in result.err


def test_a_label_that_is_made_of_other_labels_is_refused_unless_declared(cli):
    rows = "text,label\nt,a\nu,b\nv,a|b\n"
    refused = cli("check", "-", stdin=rows)
    assert refused.status == 2 and "row 3: the label 'a|b' looks like several" in refused.err
    declared = ["--label", "a", "--label", "b", "--label", "a|b"]
    assert cli("check", "-", *declared, stdin=rows).status == 0
    doubtful = cli("check", "-", stdin='text,label\nt,a|c\nu,"Art, architecture"\n')
    assert doubtful.status == 0 and doubtful.err.count("is read as one label") == 1


def test_encoding_is_named(cli):
    Path("pl.csv").write_bytes("text,label\nŻle,płatność\nPóźno,wysyłka\n".encode("cp1250"))
    (found,) = cli("check", "pl.csv", "--json", "--encoding", "cp1250").json
    assert list(found["labels"]) == ["płatność", "wysyłka"]
    assert "--encoding" in cli("check", "pl.csv").err
    assert "'base64' is not an encoding" in cli("check", "pl.csv", "--encoding", "base64").err


@pytest.mark.parametrize(
    "work",
    [
        "try: press()\n    except KeyboardInterrupt: raise ImportError('half loaded')",
        "type('Finalised', (), {'__del__': lambda _: press()})()\n"
        "    for _ in range(600): time.sleep(0.05)",
    ],
)
def test_ctrl_c_is_one_line_wherever_it_lands(work):
    script = (
        "import signal, sys, time; from ufo_jax.cli import check, main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def press(): signal.raise_signal(signal.SIGINT)\n"
        f"def run(_):\n    {work}\n"
        "check.run = run; sys.exit(main.main(['check', 'rows.csv']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "ufo-jax: error: interrupted\n")
