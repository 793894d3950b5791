"""Templates over columns, ordered labels and pairs with the user's labels, through the command."""

import csv
from pathlib import Path

import pytest

ASPECTS = Path(__file__).parents[1] / "fixtures" / "aspects.csv"
TEMPLATE = ("--template", "The {aspect} is {label}.")


def fit(cli, tiny_model, file, *flags):
    result = cli("fit", file, "--out", "m", "--model", tiny_model, *flags)
    assert result.status == 0, result.err
    return result.err


def test_one_text_gets_an_answer_for_each_aspect(cli, tiny_model):
    assert "same text" not in fit(cli, tiny_model, ASPECTS, *TEMPLATE, "--steps", 0)
    food, service, *_ = cli("predict", "m", ASPECTS, "--explain").json
    assert food["scores"] != service["scores"]
    assert service["explanation"]["hypotheses"][0]["hypothesis"] == "The service is negative."
    rows = "text,aspect,label\nGreat food but the waiter was rude.,price,positive\n"
    assert "fitted on" not in cli("evaluate", "m", "-", stdin=rows).err
    assert "{aspect}, and the header has" in cli("predict", "m", "-", stdin="text,id\na,1\n").err


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("review,query,sentiment", ["--template", "{query} is {}."]),
        ("text,Target,class", ["--describe", "bad={target} is {label}."]),
        ("text,part,label", ["--template", "{aspect} is {}.", "--column", "aspect=part"]),
    ],
)
def test_a_slots_column_plays_no_other_role(cli, header, flags):
    rows = f"{header}\nToo dear.,Price,bad\nTasty.,Food,good\nHm.,,good\n"
    result = cli("check", "-", "--json", *flags, stdin=rows)
    (found,) = result.json
    assert (found["hypotheses"][0], found["labels"]) == ("Price is bad.", {"bad": 1, "good": 1})
    assert "row 3: skipped" in result.err


def test_a_template_without_the_label_is_refused(cli):
    assert "exactly one" in cli("check", ASPECTS, "--template", "{aspect}").err


def test_a_scale_has_expected_values_and_their_errors(cli, tiny_model):
    Path("stars.csv").write_text("text,label\nawful,1\nfine,2\nsuperb,10\n")
    flags = ["--ordinal", "--encoder", "none", "--steps", 0]
    fit(cli, tiny_model, "stars.csv", *flags)
    answers = cli("predict", "m", "stars.csv").json
    means = [sum(int(n) * p for n, p in one["scores"].items()) for one in answers]
    assert [one["expected_value"] for one in answers] == pytest.approx(means, abs=1e-4)
    cli("predict", "m", "stars.csv", "--out", "out.csv")
    sheet = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [float(row["expected_value"]) for row in sheet] == pytest.approx(means, abs=1e-4)
    (figures,) = cli("evaluate", "m", "stars.csv", "--json").json
    for name, found in (("mae", [int(a["label"]) for a in answers]), ("expected_value_mae", means)):
        errors = [abs(one - truth) for one, truth in zip(found, (1, 2, 10), strict=True)]
        assert figures[name] == pytest.approx(sum(errors) / 3, abs=1e-4)
    assert "Weighted kappa" in cli("evaluate", "m", "stars.csv").out


def test_own_pair_labels_are_learnt_and_symmetric(cli, tiny_model):
    file = "questions/train.csv"
    assert "only the probe" not in fit(cli, tiny_model, file, "--symmetric")
    swap = ["--column", "premise=question2", "--column", "hypothesis=question1"]
    assert cli("predict", "m", file).json == cli("predict", "m", file, *swap).json
    (figures,) = cli("evaluate", "m", file, "--json").json
    assert figures["accuracy"] > 2 * figures["zero_shot_accuracy"]
    assert "cannot tell what these labels mean" in cli("evaluate", tiny_model, file).err
