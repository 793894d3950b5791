"""Labels and classes are kept, whatever happens to the command, the disk or the file."""

import json
import re
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from tests.labelling.helpers import (
    CLASSES,
    EXAMPLES,
    TICKETS,
    find,
    give,
    ids,
    named_labels,
    write_rows,
)
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.files import read_examples
from ufo_jax.labelling.ledger import Conflict, Mark
from ufo_jax.labelling.tables import labels_table

FIRST, SECOND, *_ = TICKETS


def test_the_command_keeps_its_folder_to_itself_and_its_labels_through_a_kill(
    tickets, tmp_path, tiny_model, opened, capsys
):
    flags = ["label", tickets, "--out", str(tmp_path / "out"), "--port", "0", "--no-browser"]
    flags += ["--model", tiny_model, "--label", "a", "--label", "b"]
    command = [sys.executable, "-m", "ufo_jax", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]

            def call(route, body=None, **headers):
                data, headers["Content-Type"] = (
                    body and json.dumps(body).encode(),
                    "application/json",
                )
                request = urllib.request.Request(f"{url}api/{route}", data, headers)
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(request) as reply:
                    return json.load(reply)

            reply = call("next")
            card, own = reply["card"], reply["state"]["classes"][1]
            body = {"marks": {card["key"]: [[own["id"], 0, 0]]}, "source": "random", "seen": 1}
            for foreign in (
                {"Origin": "http://other.example"},
                {"Host": "other.example"},
                {"Sec-Fetch-Site": "cross-site"},
            ):
                for route, data in (("labels.csv", None), ("label", body)):
                    with pytest.raises(urllib.error.HTTPError, match="403"):
                        call(route, data, **foreign)
            assert main(flags) == 2
            assert "another `ufo-jax label` is using" in capsys.readouterr().err
            assert call("state")["state"]["labelled"] == 0
            call("label", body)
        finally:
            process.kill()
    assert named_labels(opened(tickets)) == {card["fields"][0]["text"]: ["b"]}


def test_a_full_disk_refuses_the_label_and_keeps_the_rest(opened, tmp_path):
    file = write_rows(tmp_path / "texts.csv", ["short", "long " * 5000])
    bench = opened(file, label=["a", "b"])
    give(bench, find(bench, "short"), "a")
    database = bench.question.ledger._database
    database.execute("PRAGMA max_page_count = 1")  # SQLite then fails as it does on a full disk.
    with pytest.raises(OSError, match="not saved"):
        give(bench, find(bench, "long"), "b")
    assert named_labels(bench) == {"short": ["a"]}
    database.execute("PRAGMA max_page_count = 1000")
    give(bench, find(bench, "long"), "b")
    assert len(named_labels(opened(file))) == 2


def test_a_stale_tab_neither_overwrites_nor_undoes_the_other(opened, tickets):
    bench = opened(tickets, label=CLASSES)
    card = bench.next_text()["card"]
    give(bench, card, "billing")
    with pytest.raises(Conflict, match="another tab"):
        give(bench, card, "returns")
    with pytest.raises(Conflict, match="another tab"):
        bench.undo(card["revision"])
    assert list(named_labels(bench).values()) == [["billing"]]
    give(bench, bench.next_text(card["key"])["card"], "returns")
    assert list(named_labels(bench).values()) == [["returns"]]


def test_labels_follow_their_texts_when_the_file_changes(opened, tickets):
    bench = opened(tickets, label=CLASSES)
    give(bench, find(bench, FIRST), "billing")
    give(bench, find(bench, SECOND), "returns")
    bench = opened(write_rows(tickets, ["A new text.", *list(TICKETS)[2:], FIRST]))
    assert find(bench, FIRST)["marks"] == [Mark(ids(bench)["billing"])]
    assert find(bench, "A new text.")["marks"] is None
    assert SECOND in labels_table(bench.shop.project)


def test_changes_to_classes_can_be_undone_after_a_restart(opened, tickets):
    bench = opened(tickets, label=CLASSES)
    give(bench, find(bench, FIRST), "billing")
    give(bench, find(bench, SECOND), "returns")
    bench.save_class(ids(bench)["billing"], "money", "It is about paying.")
    bench.merge_class(ids(bench)["returns"], ids(bench)["money"])
    bench.delete_class(ids(bench)["money"])
    bench, states = opened(tickets), []
    for _ in range(4):
        states.append(list(named_labels(bench).values()))
        bench.undo(bench.state()["revision"])
    assert states == [[], [["money"]] * 2, [["money"], ["returns"]], [["billing"], ["returns"]]]


def test_the_files_labels_are_taken_in_once_and_give_way_to_the_pages(opened, tmp_path, caplog):
    rows, header = [("uno", "x"), ("dos", "y"), ("tres", ""), ("cuatro", "")], ("text", "label")
    bench = opened(file := write_rows(tmp_path / "partly.csv", rows, header))
    assert named_labels(bench) == {"uno": ["x"], "dos": ["y"]}
    bench.save_class(ids(bench)["x"], "renamed", "")
    bench.delete_class(ids(bench)["y"])
    give(bench, find(bench, "tres"), "renamed")
    rows[2:] = ("tres", "z"), ("cuatro", "x")
    bench = opened(write_rows(file, rows, header))
    assert named_labels(bench) == dict.fromkeys(["uno", "tres", "cuatro"], ["renamed"])
    assert "keep their label from the page" in caplog.text


@pytest.mark.parametrize(
    ("name", "description", "message"),
    [
        ("Billing ", "", "already"),
        ("-", "", "name"),
        ("half \ud83d", "", "control"),
        ("new", "About {price}.", "braces"),
    ],
)
def test_a_class_that_a_model_would_misread_is_refused(opened, tickets, name, description, message):
    with pytest.raises(InputError, match=message):
        opened(tickets, label=CLASSES).save_class(None, name, description)


def test_the_folder_remembers_its_task_and_refuses_another(opened, tickets):
    opened(tickets, task="extraction")
    assert opened(tickets).state()["kind"] == "extraction"
    with pytest.raises(InputError, match="holds labels for extraction"):
        opened(tickets, task="classification")


def test_the_page_learns_with_the_model_that_fit_would_use(opened, tickets):
    default = UFOEntail(tasks.Classification())._config().model
    assert opened(tickets, model=None)._learner._config.model == default


def test_what_cannot_be_labelled_is_refused_and_nothing_is_touched(opened, tickets, tmp_path):
    with pytest.raises(InputError, match="read as choice"):
        opened(EXAMPLES / "choice/train.jsonl")
    assert not (tmp_path / "out").exists()
    ledger = tmp_path / "out/labelling/labels.sqlite"
    ledger.parent.mkdir(parents=True)
    ledger.write_text("not a database, but somebody's work")
    with pytest.raises(InputError, match="cannot be read"):
        opened(tickets)
    assert ledger.read_text() == "not a database, but somebody's work"


@pytest.mark.parametrize(
    ("flags", "marks", "label"),
    [
        ({}, [(0, 0)], "=a"),
        ({"multi_label": True}, [], []),
        ({"task": "extraction"}, [(1, 4)], [{"start": 1, "end": 4, "label": "=a"}]),
        ({"task": "extraction"}, [], []),
    ],
)
def test_the_download_holds_no_formula_and_reads_back(opened, tmp_path, flags, marks, label):
    file = write_rows(tmp_path / "texts.csv", ["=SUM(A1) <b>"])
    bench = opened(file, label=["=a", "b"], **flags)
    card, id_ = bench.next_text()["card"], ids(bench)["=a"]
    bench.label({card["key"]: frozenset(Mark(id_, *place) for place in marks)}, "random", 1)
    (download := tmp_path / "labels.csv").write_text(table := labels_table(bench.shop.project))
    assert "'=SUM" in table and ",=" not in table
    examples = read_examples(download, **flags)
    assert (examples.items, examples.labels) == (["=SUM(A1) <b>"], [label])


@pytest.mark.parametrize("places", [[(0, 2)], [(0, 99)], [(0, 9), (6, 9)]])
def test_a_span_that_could_not_be_learnt_is_refused(opened, tmp_path, places):
    bench = opened(
        write_rows(tmp_path / "t.csv", ["Leeds and York"]), task="extraction", label=["a"]
    )
    marks = frozenset(Mark(ids(bench)["a"], *place) for place in places)
    with pytest.raises(InputError, match="span"):
        bench.label({bench.next_text()["card"]["key"]: marks}, "random", 1)
