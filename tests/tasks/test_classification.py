import numpy as np
import pytest

from ufo_jax.errors import InputError, ItemError
from ufo_jax.tasks import Classification, Pair

E, N = "entailment", "not_entailment"


def test_pairs_scores_and_targets():
    task = Classification(template="It is {label}!", labels=["good", "bad"])
    assert task.pairs("Fine.") == [Pair("Fine.", "It is good!"), Pair("Fine.", "It is bad!")]
    log_probs = np.log([[0.8, 0.1, 0.1], [0.2, 0.3, 0.5]])
    assert np.exp(task.scores("Fine.", log_probs)) == pytest.approx([4, 0.25])
    assert task.targets("Fine.", "Bad ") == [N, E]


@pytest.mark.parametrize(
    "template", ["about {{}}.", "no slot", "{x}", "{} {}", "{0}", "{} }", None]
)
def test_bad_templates_are_refused(template):
    with pytest.raises(InputError, match="exactly one"):
        Classification(template=template)


@pytest.mark.parametrize(
    ("label", "wording"),
    [
        ("Art, architecture", "Art, architecture"),
        ("{json}", "json"),
        ("card_arrival", "card arrival"),
        ("CardArrival", "card arrival"),
        ("CARD_ARRIVAL", "card arrival"),
        ("ATMSupport", "ATM support"),
        ("iPhone", "iPhone"),
        ("NASA", "NASA"),
        (r"a\1", r"a\1"),
    ],
)
def test_labels_stay_literal_and_are_worded_naturally(label, wording):
    task = Classification(labels=[label, "other"])
    assert task.answers("x")[0] == label
    assert task.wordings[0] == wording
    assert task.hypotheses[0] == f"This text is about {wording}."


def test_labels_that_would_read_alike_keep_distinct_hypotheses():
    assert Classification(labels=["json", "{json}"]).wordings == ("json", "{json}")


@pytest.mark.parametrize(
    ("labels", "answers"),
    [
        (["zebra", "apple", "mango", "apple", "-"], ("apple", "mango", "zebra")),
        (np.array([10, 2, 1]), (1, 2, 10)),
        (np.array([True, False]), (False, True)),
        (np.array(["b", "a"]), ("a", "b")),
    ],
)
def test_learnt_labels_are_sorted_and_keep_their_type(labels, answers):
    assert repr(Classification().with_labels(labels).answers("x")) == repr(answers)


def test_declared_labels_keep_their_order_and_may_lack_examples():
    task = Classification(labels=["zebra", "apple"])
    assert task.with_labels(["apple"]).answers("x") == ("zebra", "apple")
    with pytest.raises(ItemError, match="example 2: the label 'mango'"):
        task.with_labels(["apple", "mango"])


def test_descriptions_are_whole_hypotheses_and_match_across_types():
    task = Classification(descriptions={"0": "It is {{bad}}.", 1: "It is good."})
    task = task.with_labels([0, "1"])
    assert task.hypotheses == task.wordings == ("It is {bad}.", "It is good.")
    assert task.meaningful == (True, True)
    assert task.resolve("x", "0") == 0


def test_names_that_say_nothing_get_a_notice(caplog):
    labels = [0, "T3", "LABEL_1", True, "billing", "R&D", "体育"]
    task = Classification(labels=labels).with_labels(labels)
    assert task.meaningful == (False, False, False, False, True, True, True)
    assert "0, 'T3', 'LABEL_1', True say nothing" in caplog.text


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Classification().with_labels(["a", "a"]), "only label is 'a'"),
        (lambda: Classification().pairs("x"), "no labels yet"),
        (lambda: Classification(ordinal=True, multi_label=True), "one place on a scale"),
        (lambda: Classification(labels="ab"), "give a list"),
        (lambda: Classification(labels=["a", "b", "a"]), "repeat"),
        (lambda: Classification().with_labels(range(10_001)), "limit is 10,000"),
        (lambda: Classification().with_labels([["a"], ["b"]]), "multi_label=True"),
        (lambda: Classification(labels=["a", "b"], descriptions={"c": "C."}), "for 'c'"),
        (lambda: Classification(descriptions={"a": ""}), "give a sentence"),
        (lambda: Classification(multi_label=True).with_labels(np.eye(3)), "rows of 0 and 1"),
    ],
)
def test_mistakes_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_multi_label():
    task = Classification(multi_label=True).with_labels([["law", "art"], set(), ("tax",)])
    assert task.answers("x") == ("art", "law", "tax")
    assert task.resolve("x", {"tax", "Art"}) == ["art", "tax"]
    assert task.targets("x", ("tax", "art")) == [E, N, E]
    assert task.targets("x", []) == [N, N, N]
    assert task.targets("x", "law") == [N, E, N]


def test_many_labels_are_worded_once():
    task = Classification(labels=[f"topic_number_{i}" for i in range(10_000)])
    assert task.pairs("a")[-1].hypothesis is task.pairs("b")[-1].hypothesis
    assert task.targets("a", "topic_number_9999").index(E) == 9999


def test_other_names_in_braces_are_fields_of_the_item():
    task = Classification("The {Aspect} is {label}.", ["ok", "bad"], {"bad": "{} {year} {0}"})
    item = {"text": "Fine.", "aspect": "{year}", "year": 1999.0}
    assert task.pairs(item) == [Pair("Fine.", "The {year} is ok."), Pair("Fine.", "bad 1999 {0}")]
    assert task.pairs(tuple(item.values())) == task.pairs(item)
    assert task.hypotheses[0] == "The {aspect} is ok."
    with pytest.raises(InputError, match="the aspect is empty"):
        task.pairs(item | {"aspect": None})
    with pytest.raises(InputError, match="'text' and 'aspect' and 'year'"):
        task.pairs("Fine.")


@pytest.mark.parametrize(
    ("labels", "order", "values"),
    [
        (["10", "2", "1"], ("1", "2", "10"), (1, 2, 10)),
        ([0.5, -2, 0], (-2, 0, 0.5), (-2, 0, 0.5)),
        (["2 stars", "1 star", "10 stars"], ("1 star", "2 stars", "10 stars"), (1, 2, 10)),
        (["level-2", "level-1"], ("level-1", "level-2"), (1, 2)),
        (["F", "b", "A"], ("A", "b", "F"), (1, 2, 3)),
    ],
)
def test_numbers_and_grades_show_their_order(labels, order, values):
    task = Classification(ordinal=True).with_labels(labels)
    assert (task.answers(), task.values) == (order, values)


@pytest.mark.parametrize("labels", [["low", "mid", "high"], ["2 days", "1 week", "3 weeks"]])
def test_other_scales_must_be_declared(labels):
    with pytest.raises(InputError, match="lowest to highest"):
        Classification(ordinal=True).with_labels(labels)
    task = Classification(labels=labels, ordinal=True).with_labels(labels[::-1])
    assert task.extra_fields(np.array([0.5, 0.25, 0.25])) == {"expected_value": 1.75}
