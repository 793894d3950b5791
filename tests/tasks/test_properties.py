"""What holds for any input. The seeds are fixed."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ufo_jax.tasks import Classification, Coreference, MultipleChoice, Relation
from ufo_jax.tasks.labels import is_missing, label_key, labels_seen, learn_labels
from ufo_jax.text.passages import split_sentences
from ufo_jax.text.statements import as_statement

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

GRAMMAR = """What what Which Who Whose Why Where When How many did does do doing is was will has not
didn't the a Ann Ann's he there go like eaten happened to of for in that when and first No
___ , . ?"""
phrases = st.lists(st.sampled_from(GRAMMAR.split()), min_size=1, max_size=8).map(" ".join)
texts = st.one_of(phrases, st.text(min_size=1, max_size=30).filter(str.strip))
label_sets = st.lists(
    texts.filter(lambda text: not is_missing(text)), min_size=2, max_size=4, unique_by=label_key
)


@seeded
@given(st.text(alphabet='aM r.!?"\n-。', max_size=40))
def test_splitting_loses_only_spaces(text):
    sentences = split_sentences(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)


@seeded
@given(st.sampled_from(["What", "Who", "Why", "Where", "How many", "In which", ""]), texts, phrases)
def test_a_statement_keeps_its_option(opening, question, option):
    assert "zebra" in as_statement(f"{opening} {question}?", f"{option} zebra")


@seeded
@given(st.lists(texts, max_size=6).map(". ".join), texts, st.lists(texts, min_size=2, max_size=5))
def test_options_are_converted_independently(context, question, options):
    item = {"context": context, "question": question, "options": options}
    pairs = MultipleChoice(2).pairs(item)
    assert len(pairs) == len(options)
    assert all(pair.premise and pair.hypothesis for pair in pairs)
    assert MultipleChoice(2).pairs({**item, "options": options[::-1]}) == pairs[::-1]


@seeded
@given(texts, st.sampled_from(["she", "her", "His", "theirs", "itself"]), texts)
def test_a_candidate_replaces_the_pronoun_at_the_offset(before, pronoun, after):
    text = f"{before} {pronoun} {after}"
    (pair,) = Coreference().pairs((text, pronoun, ["Zoe"], len(before) + 1))
    assert pair.premise == text.strip()
    assert before.endswith(pair.hypothesis.rpartition("Zoe")[0][:-1])
    assert "Zoe" in pair.hypothesis


@seeded
@given(label_sets)
def test_the_target_of_a_label_makes_it_win(labels):
    item = {"text": "Text.", "head": "H", "tail": "T"}
    for task in (Classification(labels=labels), Relation(labels=labels, none_label="∅")):
        for label in task.answers(item):
            targets = task.targets(item, label)
            probs = [[0.8, 0.1, 0.1] if t == "entailment" else [0.1, 0.1, 0.8] for t in targets]
            assert len(targets) == len(task.pairs(item))
            assert task.answers(item)[task.scores(item, np.log(probs)).argmax()] == label


@seeded
@given(st.lists(st.text(alphabet="aAb ", max_size=3), max_size=8))
def test_unifying_keeps_meanings_and_is_stable(labels):
    unified = learn_labels(None, labels_seen(labels))
    assert sorted(map(label_key, unified)) == sorted(set(map(label_key, labels)) - {""})
    assert learn_labels(None, labels_seen(unified)) == unified
