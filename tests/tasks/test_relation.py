import numpy as np
import pytest

from ufo_jax.errors import InputError
from ufo_jax.tasks import Relation
from ufo_jax.tasks.relation import links_of

ITEM = {"text": "Some text.", "head": "H", "tail": "T"}


def hypotheses(task, item=ITEM):
    return [pair.hypothesis for pair in task.pairs(item)]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("per:city_of_birth", "The city of birth of H is T."),
        ("/people/person/nationality", "The nationality of H is T."),
        ("org:founded_by", "H was founded by T."),
        ("locatedIn", "H is located in T."),
        ("isPartOf", "H is part of T."),
        ("dateOfBirth", "The date of birth of H is T."),
        ("compete_with", "H competes with T."),
        ("headquarters", "The headquarters of H is T."),
        ("works_for", "H works for T."),
        ("Work_For", "H works for T."),
        ("capital_of", "H is the capital of T."),
        ("part-of", "H is part of T."),
        ("has_part", "H has part T."),
        ("causes", "H causes T."),
        ("acquired", "H acquired T."),
        ("spouse", "The spouse of H is T."),
        ("Cause-Effect(e1,e2)", "H is the cause and T is the effect."),
        ("Cause-Effect(e2,e1)", "T is the cause and H is the effect."),
    ],
)
def test_names_are_worded_naturally(label, expected):
    assert hypotheses(Relation(labels=[label, "other"])) == [expected]


def test_a_template_gets_the_plain_words():
    task = Relation(template="{tail}: {label} of {head}", labels=["home_town", "none"])
    assert hypotheses(task) == ["T: home town of H"]


def test_one_description_serves_both_directions_unless_one_has_its_own():
    labels = ["CE(e1,e2)", "CE(e2,e1)"]
    shared = {"CE": "{head} causes {tail}."}
    assert hypotheses(Relation(labels=labels, descriptions=shared)) == [
        "H causes T.",
        "T causes H.",
    ]
    own = {**shared, "CE(e2,e1)": "{head} comes from {tail}."}
    assert hypotheses(Relation(labels=labels, descriptions=own))[1] == "H comes from T."


@pytest.mark.parametrize(("none", "given"), [("Other", None), ("NA", None), ("zero", "zero")])
def test_the_none_label_has_no_pair_and_comes_last(none, given):
    task = Relation(none_label=given).with_labels([none, "owns", "causes"])
    assert task.answers(ITEM) == ("causes", "owns", none)
    scores = task.scores(ITEM, np.log([[0.2, 0.4, 0.4], [0.8, 0.1, 0.1]]))
    assert np.exp(scores) == pytest.approx([0.25, 4, 1])
    assert task.targets(ITEM, none) == ["not_entailment"] * 2
    assert task.targets(ITEM, "Owns") == ["not_entailment", "entailment"]


def test_a_none_label_needs_no_examples():
    assert Relation(none_label="no").with_labels(["owns"]).answers(ITEM) == ("owns", "no")


def test_names_stay_text():
    task = Relation(labels=["owns", "none"])
    assert hypotheses(task, ("Text.", "{tail}", 1999)) == ["{tail} owns 1999."]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"template": "{head} and {tail}"}, "needs"),
        ({"template": "{head} {label} {tail} {x}"}, "no other braces"),
        ({"descriptions": {"owns": "{head} owns it."}}, "needs"),
        ({"labels": ["a", "b"], "descriptions": {"c": "{head} {tail}"}}, "description for 'c'"),
        ({"labels": ["owns"]}, "at least two"),
        ({"labels": ["owns", "other", "none"]}, "none_label="),
    ],
)
def test_mistakes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Relation(**settings)


def test_an_entity_that_is_not_in_the_text_gets_a_notice(caplog):
    task, text = Relation(labels=["owns", "other"]), "Acme's mills shut in 1990."
    task.pairs({"text": text, "head": "ACME mill", "tail": 1990})
    assert not caplog.records
    task.pairs({"text": text, "head": "Ace", "tail": "mills"})
    assert "the head 'Ace' is not in the text" in caplog.text


def test_only_items_that_a_relation_reads_have_links():
    class Reworded(Relation):
        def pairs(self, item):
            return [(item, "It is so.")]

    item = {"text": "Born in 1990, Ada left.", "head": "Ada", "tail": 1990}
    assert links_of(Relation(), [item]) == [("1990, Ada", True)]
    assert links_of(Reworded(), ["a plain text"]) is None
