import csv
import time
from pathlib import Path

from ufo_jax.labelling.ledger import Mark

EXAMPLES = Path(__file__).parents[2] / "examples"
with (EXAMPLES / "tickets/test.csv").open(encoding="utf-8") as _file:
    TICKETS = {row["text"]: row["label"] for row in csv.DictReader(_file)}
CLASSES = sorted(set(TICKETS.values()))


def write_rows(file, rows, header=("text",)):
    with open(file, "w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([header, *([r] if isinstance(r, str) else r for r in rows)])
    return str(file)


def ids(bench):
    return {own["name"]: own["id"] for own in bench.state()["classes"]}


def give(bench, card, *names):
    marks = frozenset(Mark(ids(bench)[name]) for name in names)
    bench.label({card["key"]: marks}, card.get("source", "picked"), card["revision"])


def find(bench, words):
    return bench.listing("words", words, None, 1)["cards"][0]


def named_labels(bench):
    labels = bench.question.ledger.labels
    return {
        labels.entries[key].item: sorted(labels.classes[mark.label].name for mark in marks)
        for key, marks in labels.marked().items()
    }


def wait_for(bench, condition):
    deadline = time.monotonic() + 120
    while not condition(state := bench.state()):
        assert time.monotonic() < deadline and not state["failure"], state
        time.sleep(0.02)
    return state


def settle(bench):
    bench.shop.start()
    return wait_for(bench, lambda s: s["learnt"] == s["revision"] and s["read"] == s["texts"])


def run_job(bench, start):
    start()
    state = wait_for(bench, lambda state: not state["job"]["running"])
    assert not state["job"]["error"]
    return state
