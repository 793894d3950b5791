import csv
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import ufo_jax
from ufo_jax import InputError, tallying

TEST, TRAIN = "tickets/test.csv", "tickets/train.csv"


def read(name):
    with open(name, newline="") as file:
        return list(csv.reader(file))[1:]


def write(name, header, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return name


def sample_of(rows):
    return write("sample.csv", "text,label", [row[:2] for row in rows])


def shares(figures, key="share"):
    return {label: own[key] for label, own in figures["classes"].items()}


def true_shares(labels):
    counts = Counter(labels)
    return pytest.approx({label: 100 * n / len(labels) for label, n in counts.items()}, abs=1e-3)


@pytest.fixture
def knowing(monkeypatch):
    """The model gives every ticket its true label."""

    def answer_items(model, items, rule):
        truths = dict(read(TEST))
        for item in items:
            scores = {label: float(label == truths[item]) for label in model.task.answers()}
            yield {"label": truths[item], "scores": scores}

    monkeypatch.setattr(tallying, "answer_items", answer_items)


def test_without_a_sample_the_counts_are_predicts(cli, fitted):
    answers = cli("predict", fitted, TEST).json
    cut = sorted(answer["confidence"] for answer in answers)[20] - 1e-6
    answers = Counter(
        a["label"] for a in cli("predict", fitted, TEST, "--min-confidence", cut).json
    )
    result = cli("count", fitted, TEST, "--json", "--min-confidence", cut)
    (figures,) = result.json
    assert (figures["n"], figures["unanswered"]) == (60, answers.pop(None))
    assert +Counter(shares(figures, "raw_count")) == answers
    assert shares(figures) == shares(figures, "raw_share")
    assert set(shares(figures, "share_interval").values()) == {None}
    assert "raw counts, which its errors may bias" in result.err


def test_the_model_mends_a_samples_luck(cli, fitted, knowing):
    rows = read(TEST)
    drawn = sample_of(rows[:23])
    assert len(set(Counter(label for _, label in rows[:23]).values())) > 1
    (figures,) = cli("count", fitted, TEST, "--sample", drawn, "--json").json
    assert shares(figures) == true_shares([label for _, label in rows])
    assert all(low < 25 < high for low, high in shares(figures, "share_interval").values())


def test_a_sample_that_cannot_be_random_is_refused(cli, fitted, knowing):
    drawn = sample_of(row for row in read(TEST) if row[1] == "billing")
    result = cli("count", fitted, TEST, "--sample", drawn)
    assert result.status == 2 and "sample.csv is not a random sample of" in result.err


def test_groups_with_all_some_or_none_of_their_rows_sampled(cli, fitted):
    rows = [[*row, ("2026-10", "2026-9", "")[n // 20]] for n, row in enumerate(read(TEST))]
    file = write("all.csv", "body,month", [[text, month] for text, _, month in rows] + [["", "x"]])
    drawn = write("sample.csv", "text,mine", [row[:2] for row in rows[:25]])
    flags = ["--sample", drawn, "--by", "month", "--column", "text=body", "--column", "label=mine"]
    result = cli("count", fitted, file, *flags, "--json")
    (figures,) = result.json
    assert (figures["n"], figures["sample"], figures["skipped"]) == (60, 25, 1)
    assert list(figures["groups"]) == ["", "2026-9", "2026-10"]
    bare, some, whole = figures["groups"].values()
    assert shares(whole) == true_shares([row[1] for row in rows[:20]])
    assert some["sample"] == 5 and all(
        high - low > 20 for low, high in shares(some, "share_interval").values()
    )
    assert list(shares(bare, "share_interval").values()) == [[0, 100]] * 4
    assert shares(bare) == shares(bare, "raw_share")
    assert "the sample has no row of ''" in result.err and "all.csv, row 61: skipped" in result.err

    frame = pd.DataFrame(rows, columns=["text", "label", "month"])
    sample = (frame["text"][:25], frame["label"][:25])
    model = ufo_jax.load(fitted)
    for items, by in ((frame[["text", "month"]], "month"), (frame["text"], frame["month"])):
        assert shares(model.count(items, sample, by)["groups"]["2026-9"]) == pytest.approx(
            shares(some), abs=0.01
        )
    with pytest.raises(InputError, match="by has 1 values for 60 items"):
        model.count(frame["text"], by=["a"])


def test_each_copy_of_a_text_counts_and_is_sampled_once(cli, fitted):
    rows = read(TEST)[:10]
    file = write("all.csv", "text,half", [[text, half] for half in "ab" for text, _ in rows])

    def groups(drawn):
        flags = ["--sample", sample_of(drawn), "--by", "half", "--json"]
        return list(cli("count", fitted, file, *flags).json[0]["groups"].values())

    assert [own["sample"] for own in groups(rows * 2)] == [10, 10]
    first, second = (own["sample"] for own in groups(rows))
    assert first + second == 10 and first and second


def test_the_models_own_examples_count_by_their_labels_and_measure_nothing(cli, fitted):
    fresh, taught = read(TEST)[:8], read(TRAIN)[:7]
    file = write("all.csv", "text", [[text.upper()] for text, _ in fresh + taught])
    result = cli("count", fitted, file, "--sample", sample_of(fresh + taught[:3]), "--json")
    assert result.json[0]["sample"] == 8 and "fitted on 3 of these 11 rows" in result.err
    assert shares(result.json[0]) == true_shares([label for _, label in fresh + taught])
    result = cli("count", fitted, file, "--sample", TRAIN)
    assert result.status == 2 and "the model was fitted on every row" in result.err


def test_a_sample_from_elsewhere_is_not_taken_for_the_whole_file(cli, fitted):
    rows = read(TEST)
    file = write("all.csv", "text", [row[:1] for row in rows[:30]])
    result = cli("count", fitted, file, "--sample", sample_of(rows[30:]), "--json")
    assert "30 of these 30 rows are not in all.csv" in result.err
    assert all(high - low > 20 for low, high in shares(result.json[0], "share_interval").values())


def test_other_is_a_class(cli, fitted):
    rows = read(TEST)[:9] + [["Nice weather today.", "none of these"]]
    drawn = sample_of(rows)
    flags = ["--sample", drawn, "--other", "none of these", "--json"]
    assert shares(cli("count", fitted, drawn, *flags).json[0]) == true_shares([r[1] for r in rows])
    result = cli("count", fitted, drawn, "--sample", drawn)
    assert result.status == 2 and "sample.csv, row 10: the label 'none of these'" in result.err


def test_a_base_model_takes_several_labels_or_pairs_from_the_sample(cli, tiny_model):
    drawn = sample_of([["It is late.", "a;b"], ["It is dear.", "a"]])
    result = cli("count", tiny_model, drawn, "--sample", drawn, "--multi-label", "--json")
    assert shares(result.json[0]) == {"a": 100, "b": 50}
    pairs = "entailment/test.csv"
    result = cli("count", tiny_model, pairs, "--sample", pairs, "--json")
    assert shares(result.json[0]) == true_shares([row[-1] for row in read(pairs)])


def test_a_groups_name_stays_text(cli, fitted):
    rows = read(TEST)
    file = write("all.csv", "text,shop", [[text, "<b>\x1b[2J$x"] for text, _ in rows])
    flags = ["--sample", sample_of(rows[::3]), "--by", "shop", "--report", "page.html"]
    result = cli("count", fitted, file, *flags)
    assert r"shop <b>\x1b[2J$x: 60 rows, corrected by a sample of 20" in result.out
    page = Path("page.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;" in page and page.count('class="interval"') == 8


def test_too_many_groups_are_refused(cli, fitted, monkeypatch):
    monkeypatch.setattr(tallying, "MAX_GROUPS", 3)
    assert "more than 3 groups" in cli("count", fitted, TEST, "--by", "label").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["choice/test.jsonl"], "count needs classes that all rows share, which choice lacks"),
        (["invoices/new.csv", "--task", "extraction"], "which extraction lacks"),
        ([TEST], "zero-shot classification needs the labels"),
        ([TEST, "--by", "month"], "has no column 'month'"),
        ([TEST, "--column", "label=label"], "names a column of --sample"),
        ([TEST, "--sample", "tickets/inbox.csv"], "inbox.csv: there is no label column"),
        (["-", "--sample", "-"], "cannot both be standard input"),
    ],
)
def test_mistakes_are_found_before_a_model_opens(cli, no_model, arguments, message):
    result = cli("count", "small", *arguments)
    assert result.status == 2 and message in result.err
