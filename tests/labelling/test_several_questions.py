"""Several questions in one folder, and hierarchies, from the labels to their counts."""

import csv
import json
from collections import Counter

import pytest

from tests.labelling.helpers import EXAMPLES, give, named_labels, run_job, settle, write_rows
from ufo_jax import InputError
from ufo_jax.cli.main import main
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.labelling.finishing import answers_file
from ufo_jax.labelling.tables import labels_table
from ufo_jax.labelling.workbench import Workbench
from ufo_jax.task_options import TaskOptions

TRIAGE, HIERARCHY = EXAMPLES / "triage", EXAMPLES / "hierarchy"
ASKED = {"intent": {}, "urgency": {}, "order": {"task": "extraction"}}


def read(file):
    with open(file, encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def count(capsys, *arguments):
    capsys.readouterr()
    assert main(["count", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_from_a_file_of_questions_to_downloads_and_counts(opened, tmp_path, capsys, monkeypatch):
    encoded, embed = Counter(), SentenceEncoder.embed
    monkeypatch.setattr(
        SentenceEncoder,
        "embed",
        lambda self, texts, *a, **k: encoded.update(texts) or embed(self, texts, *a, **k),
    )
    file, out = TRIAGE / "test.csv", tmp_path / "out"
    bench, rows = opened(file, question=ASKED), read(file)
    shop = bench.shop
    for learner in shop.learners.values():
        learner.think()
        while learner.read():
            pass
    run_job(bench, lambda: shop.finish(overwrite=False))
    assert {encoded[row["text"]] for row in rows} == {1}

    (download := tmp_path / "labels.csv").write_text(labels_table(shop.project))
    given, back = (TaskOptions(str(f), question=ASKED).read_labelled() for f in (file, download))
    assert dict(zip(back.examples.items, back.truths, strict=True)) == dict(
        zip(given.examples.items, given.truths, strict=True)
    )
    run_job(bench, shop.answer_rows)
    assert main(["predict", str(out), str(file), "--out", str(tmp_path / "answers.csv")]) == 0
    ours, theirs = read(answers_file(shop.project)), read(tmp_path / "answers.csv")
    assert list(ours[0]) == list(theirs[0])
    assert [row["predicted_urgency"] for row in ours] == [r["predicted_urgency"] for r in theirs]

    # Every row is labelled, so the folder's sample gives the true shares.
    found = count(capsys, out, file)["questions"]
    assert list(found) == ["intent", "urgency"]
    high = sum(row["urgency"] == "high" for row in rows) / len(rows)
    assert found["urgency"]["classes"]["high"]["share"] == pytest.approx(100 * high, abs=1e-3)
    # A span that is not in its text is no concern of the count's.
    cells = [[*(row | {"order": "Z-0"}).values()] for row in read(TRIAGE / "train.csv")]
    other = write_rows(tmp_path / "other.csv", cells, list(rows[0]))
    found = count(capsys, out, other, "--sample", other)["questions"]
    assert found["urgency"]["sample"] == sum(bool(row["urgency"]) for row in read(other))

    give(bench, bench.next_text(bench.question.pool.keys[0])["card"], "refund")
    assert not Workbench(shop, shop.project.questions[1]).state()["finished"]["current"]


def test_the_folder_remembers_its_questions_and_keeps_those_left_out(opened, tickets, caplog):
    asked = {"topic": {"label": ["a", "b"]}, "tags": {"multi_label": True}}
    bench = opened(tickets, question=asked)
    give(bench, card := bench.next_text()["card"], "b")
    with pytest.raises(InputError, match="question 'tags'.*cannot be fitted yet"):
        bench.shop.finish(overwrite=False)
    questions = opened(tickets).shop.project.questions
    assert [(own.name, own.task.multi_label) for own in questions] == [
        ("topic", False),
        ("tags", True),
    ]
    assert named_labels(opened(tickets, question={"tags": {}})) == {}
    assert "'topic' is left out" in caplog.text
    assert named_labels(opened(tickets, question={"Topic": {}})) == {
        card["fields"][0]["text"]: ["b"]
    }
    with pytest.raises(InputError, match="holds labels for classification"):
        opened(tickets, question={"topic": {"task": "extraction"}})


def test_a_folder_of_one_task_refuses_questions(opened, tickets):
    opened(tickets)
    with pytest.raises(InputError, match="without --question"):
        opened(tickets, question={"topic": {}})


def test_a_parents_share_is_the_sum_of_its_classes(opened, tmp_path, capsys):
    bench = opened(HIERARCHY / "train.csv", hierarchy=" > ")
    bench.save_class(None, "billing>tax", "")
    assert settle(bench)["classes"][-1]["name"] == "billing > tax"
    run_job(bench, lambda: bench.shop.finish(overwrite=False))
    rows = read(file := HIERARCHY / "test.csv")
    sample = write_rows(tmp_path / "s.csv", [[*r.values()] for r in rows[::2]], list(rows[0]))
    for flags in [], ["--min-confidence", "0.5"]:
        found = count(capsys, tmp_path / "out", file, "--sample", sample, *flags)
        for parent, own in found["parents"].items():
            under = [part for name, part in found["classes"].items() if name.startswith(parent)]
            assert own["share"] == pytest.approx(sum(part["share"] for part in under), abs=1e-3)
            assert own["share_interval"][0] < own["share"] < own["share_interval"][1]
        parents, classes = (
            sum(own["raw_count"] for own in found[level].values())
            for level in ("parents", "classes")
        )
        assert classes + found["unanswered"] == len(rows)
        assert parents > classes if flags else parents == classes
