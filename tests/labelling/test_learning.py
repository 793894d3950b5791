"""What is asked, what is measured, and what is saved."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

import ufo_jax
from tests.labelling.helpers import (
    CLASSES,
    EXAMPLES,
    TICKETS,
    give,
    ids,
    run_job,
    settle,
    wait_for,
    write_rows,
)
from ufo_jax.cli.main import main
from ufo_jax.counting import shares_from_mean
from ufo_jax.labelling import figures
from ufo_jax.labelling.finishing import answers_file
from ufo_jax.labelling.ledger import Class, Conflict, Entry, Labels, Mark
from ufo_jax.labelling.lessons import Guess, Lesson
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.queries import prepare_queries

A, B = frozenset([Mark(1)]), frozenset([Mark(2)])
TWO_CLASSES = {1: Class("a"), 2: Class("b")}


def answer(bench, count):
    cards = []
    for given in range(1, count + 1):
        cards.append(card := bench.next_text()["card"])
        give(bench, card, TICKETS[card["fields"][0]["text"]])
        if given % 5 == 0:
            settle(bench)
    return cards


def test_the_sample_is_not_biased_by_what_was_labelled_in_other_ways():
    texts = [f"{kind} {n}" for kind in ("hard", "easy") for n in range(1000)]
    pool = Pool(enumerate([*texts, *["common"] * 2000]), "classification")
    entries = {key: Entry(item, A, "asked") for key, item in pool.items.items() if "hard" in item}
    for _ in range(100):
        key = pool.next_to_draw(Labels(entries=entries))
        entries[key] = Entry(pool.items[key], B, "random")
    kinds = Counter(pool.items[key].split()[0] for key in pool.sample(Labels(entries=entries)))
    shares = [kinds[kind] / kinds.total() for kind in ("hard", "easy", "common")]
    assert shares == pytest.approx([0.25, 0.25, 0.5], abs=0.07)


def test_the_model_asks_for_the_doubtful_and_the_rare_but_for_no_near_copy():
    doubts = {
        "My parcel has still not arrived, order 1": 0.99,
        "The app crashes whenever I open it on Monday": 0.9,
        "The app crashes whenever I open it on Friday": 0.8,
        **{text: 0.7 - n / 100 for n, text in enumerate(list(TICKETS)[:8])},
        "Quite another matter": 0.1,
    }
    pool = Pool(enumerate(doubts), "classification")
    guesses = {
        key: Guess(A, 0.5, doubts[text], np.array([0.5, 0.5 * (text == "Quite another matter")]))
        for key, text in pool.items.items()
    }
    labels = Labels(
        TWO_CLASSES, {"old": Entry("My parcel has still not arrived, order 2", A, "asked")}
    )
    *unsure, rare = prepare_queries(Lesson(None, labels, [1, 2], {}, guesses), pool)
    assert [pool.items[q.key] for q in unsure] == [list(doubts)[1], *list(TICKETS)[:5]]
    assert (pool.items[rare.key], rare.seeking) == ("Quite another matter", 2)


def test_the_model_asks_about_a_crowd_of_doubtful_texts_that_no_label_stands_for():
    texts = list(TICKETS)[:8]
    pool = Pool(enumerate(texts), "classification")
    # One odd text, three that are like the labelled one, and three that are like each other
    topics = dict(zip(pool.items, np.eye(3)[[0, 1, 1, 1, 2, 2, 2, 1]], strict=True))
    *keys, labelled = topics
    guesses = {key: Guess(A, 0.5, 0.9 - n / 100, np.zeros(2)) for n, key in enumerate(keys)}
    labels = Labels({1: Class("a")}, {labelled: Entry(texts[-1], A, "asked")})
    lesson = Lesson(None, labels, [1], {labelled: guesses[keys[0]]}, guesses)
    found = prepare_queries(lesson, pool, lambda keys: np.array([topics[key] for key in keys]))
    assert [query.key for query in found[:2]] == [keys[4], keys[0]]


def test_no_score_is_given_from_a_handful_of_texts():
    keys = list("abcdefghij")
    labels = Labels(TWO_CLASSES, {key: Entry(key, A, "random") for key in keys})
    guesses = {key: Guess(A if key < "h" else B, 0.9, 0.2, np.zeros(2)) for key in keys}
    assert figures.score(guesses, labels, keys[:9], spans=False) is None
    found = figures.score(guesses, labels, keys, spans=False)
    assert found == pytest.approx((0.7, 0.3956, 0.9035, 10), abs=1e-3)


def test_review_lists_slips_but_not_the_models_own_test():
    sources = {"slip": "asked", "drawn": "random", "confirmed": "checked", "right": "asked"}
    labels = Labels(TWO_CLASSES, {key: Entry(key, A, source) for key, source in sources.items()})
    held_out = {key: Guess(A if key == "right" else B, 0.9, 0.2, np.zeros(2)) for key in sources}
    lesson = Lesson(None, labels, [1, 2], held_out)
    assert figures.doubted(lesson) == ["slip"]
    assert figures.confusions(lesson) == {(1, 2): 3}


@pytest.mark.parametrize(
    ("rows", "gained", "lost", "verdict"),
    [
        (100, 15, 1, "More labels will help"),
        (100, 1, 1, "More labels will help little"),
        (25, 0, 0, "More labels may help"),
        (12, 6, 0, "It is too early to tell"),
    ],
)
def test_the_advice_follows_what_the_later_labels_gained(rows, gained, lost, verdict):
    before, after = np.ones((2, rows, 2))
    before[:gained, 0], after[rows - lost :, 0] = 0, 0
    entries = {str(n): Entry("", (A, B)[n % 2], "random") for n in range(rows)}
    advice = figures.advice(Labels(TWO_CLASSES, entries), rows, figures._gain(before, after))
    assert advice[0] == verdict


def test_from_no_labels_to_a_model_that_counts(opened, tickets, tmp_path, capsys):
    bench, out = opened(tickets, label=CLASSES), str(tmp_path / "out")
    cards = answer(bench, 30)
    sources = [card["source"] for card in cards]
    assert sources[:10] == ["random"] * 10 and 14 <= sources.count("asked") < 20
    assert all((card["guess"] is None) == (card["source"] == "random") for card in cards)

    # The tiny model is random, so it would be right only on texts that it had learnt by heart.
    state, progress = bench.state(), bench.progress()
    assert progress["score"]["rows"] == state["sampled"] < 30 and progress["score"]["value"] < 0.7
    assert sum(share for _, share, _, _ in progress["shares"]) == pytest.approx(1)
    points = bench.curve()["points"]
    assert [point["labels"] for point in points] == [3, 7, 15, 22, 30]
    assert points[-1]["value"] == progress["score"]["value"]
    assert sum(group["size"] for group in bench.groups(4)["groups"]) == len(TICKETS)
    text = next(iter(TICKETS))
    assert bench.listing("meaning", text, None, 1)["cards"][0]["fields"][0]["text"] == text

    run_job(bench, lambda: bench.shop.finish(overwrite=False))
    assert run_job(bench, bench.shop.answer_rows)["finished"]["answered"]
    with answers_file(bench.shop.project).open(encoding="utf-8-sig") as file:
        answers = [row["label"] for row in csv.DictReader(file)]
    assert answers == (model := ufo_jax.load(out)).predict(list(TICKETS))
    assert model.review_.examples == state["sampled"]

    def count(file):
        assert main(["count", out, file, "--json"]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err

    assert count(tickets)[0]["sample"] == state["sampled"]
    figures, notice = count(str(EXAMPLES / "tickets/inbox.csv"))
    assert figures["sample"] is None and "no random sample of this file" in notice

    assert main(["add", out, str(EXAMPLES / "tickets/more.csv")]) == 0
    capsys.readouterr()
    figures, notice = count(tickets)
    assert figures["sample"] is None and "changed since Finish" in notice
    with pytest.raises(Conflict, match="another command"):
        bench.shop.finish(overwrite=False)
    assert "stock" in ufo_jax.load(out).classes_


def test_count_scores_the_sample_by_fits_that_lacked_it(opened, tickets, tmp_path, monkeypatch):
    bench = opened(tickets, label=CLASSES)
    for _ in range(20):
        give(bench, card := bench.next_text()["card"], TICKETS[card["fields"][0]["text"]])
    run_job(bench, lambda: bench.shop.finish(overwrite=False))
    seen, original = [], shares_from_mean
    monkeypatch.setattr(
        "ufo_jax.tallying.shares_from_mean", lambda *a, **k: seen.append(a[2]) or original(*a, **k)
    )
    assert main(["count", str(tmp_path / "out"), tickets]) == 0
    texts = [bench.question.pool.items[key] for key in bench.question.pool.keys[:20]]
    memorised = ufo_jax.load(tmp_path / "out").predict_proba(texts)
    probabilities, truths = seen[0]
    assert [CLASSES[n] for n in truths.argmax(1)] == [TICKETS[text] for text in texts]
    assert (probabilities * truths).sum() < (memorised * truths).sum() - 0.5

    other = ufo_jax.load(tmp_path / "out").fit([f"On {name}." for name in CLASSES], CLASSES)
    other.save(tmp_path / "other")
    seen.clear()
    assert main(["count", str(tmp_path / "other"), tickets, "--sample", str(tmp_path / "out")]) == 0
    assert seen[0][1].tolist() == truths.tolist()
    assert seen[0][0] == pytest.approx(other.predict_proba(texts), abs=1e-4)


def test_pairs_are_learnt_once_their_classes_make_sense(opened, tmp_path):
    with (EXAMPLES / "entailment/test.csv").open() as file:
        rows = [row[:2] for row in csv.reader(file)]
    bench = opened(write_rows(tmp_path / "pairs.csv", rows[1:], rows[0]), label=["yes", "true"])
    give(bench, bench.next_text()["card"], "yes")
    assert not (state := settle(bench))["hasModel"] and state["problem"]
    bench.save_class(ids(bench)["true"], "no", "")
    give(bench, bench.next_text()["card"], "no")
    settle(bench)
    wait_for(bench, lambda _: bench.listing("answers", "", None, 1)["total"] == len(rows) - 3)
    run_job(bench, lambda: bench.shop.finish(overwrite=False))
    assert ufo_jax.load(tmp_path / "out").predict([rows[1]])[0] in ("yes", "no")


def test_spans_are_scored_against_their_own_texts(opened, tmp_path):
    rows = [f"{'so ' * n}pay [{7000 + n}](number) now" for n in range(12)]
    bench = opened(write_rows(tmp_path / "spans.csv", rows))
    score = settle(bench)["score"]
    assert score["rows"] == 12 and score["value"] > 0.7
    run_job(bench, lambda: bench.shop.finish(overwrite=False))
    assert ufo_jax.load(tmp_path / "out").task_.labels == ("number",)


def test_labelling_goes_on_when_the_model_cannot_be_opened(opened, tickets, tmp_path):
    (broken := tmp_path / "broken").mkdir()
    (broken / "config.json").write_text("{}")
    bench = opened(tickets, label=CLASSES, model=str(broken))
    bench.shop.start()
    assert "broken" in wait_for(bench, lambda state: state["failure"])["failure"]
    give(bench, bench.next_text()["card"], "billing")
    assert bench.next_text()["card"] and bench.state()["labelled"] == 1
