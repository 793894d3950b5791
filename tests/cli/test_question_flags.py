from pathlib import Path

import ufo_jax

FLAGS = ["--question", "intent", "--question", "urgency", "--ordinal", "--label", "low"]
FLAGS += ["--label", "high", "--question", "order", "--task", "extraction"]


def test_a_flag_belongs_to_the_question_before_it(cli):
    (found,) = cli("check", "triage/train.csv", *FLAGS, "--json").json
    kinds = {name: (own["task"], len(own["labels"])) for name, own in found["questions"].items()}
    assert kinds == {
        "intent": ("classification", 3),
        "urgency": ("classification", 2),
        "order": ("extraction", 1),
    }


def test_every_command_takes_several_questions(cli, tiny_model):
    fit = ["fit", "triage/train.csv", "--model", tiny_model, "--out", "m", *FLAGS]
    (fitted,) = cli(*fit, "--json").json
    assert [own["examples"] for own in fitted["questions"].values()][:2] == [18, 14]
    answers = [row["answers"] for row in cli("predict", "m", "triage/test.csv").json]
    assert "expected_value" in answers[0]["urgency"] and "spans" in answers[0]["order"]

    (figures,) = cli("evaluate", "m", "triage/test.csv", "--json", "--report", "r.html").json
    truths = ["refund"] * 4 + ["delivery"] * 4 + ["account"] * 4
    right = sum(row["intent"]["label"] == truth for row, truth in zip(answers, truths, strict=True))
    assert figures["questions"]["intent"]["accuracy"] == 100 * right / 12
    assert Path("r.html").read_text().count("<h1>") == 3

    assert cli("suggest", "m", "tickets/new.csv", "--out", "next.csv", "--n", 1).status == 0
    assert Path("next.csv").read_text().splitlines()[0].endswith("intent,urgency,order")
    assert cli("add", "m", "-", stdin="text,intent\nIs it in stock?,stock\n").status == 0
    assert "stock" in ufo_jax.load("m").questions_["intent"].classes_
    assert "with 1 example(s) that the new one lacks" in cli(*fit).err
