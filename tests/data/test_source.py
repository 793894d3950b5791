import re
from collections import Counter

import pytest

from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError
from ufo_jax.tasks.base import NLI_CLASSES, Pair


def words(text):
    return re.findall(r"[a-z']+", text.lower())


def negated(pair):
    return re.search(r"\b(no|not|never|nobody|nothing|none|neither|cannot)\b|n't", pair[1].lower())


def overlapping(pair):
    shared = [word in words(pair.premise) for word in words(pair.hypothesis)]
    return sum(shared) >= 0.75 * len(shared)


def write(path, labels):
    rows = "".join(f"Premise {i}.,Claim {i}.,{label}\n" for i, label in enumerate(labels))
    path.write_text("premise,hypothesis,label\n" + rows)
    return str(path)


def test_the_builtin_source_is_balanced_and_has_no_repeats():
    pairs, labels = load_source("builtin")
    assert Counter(labels) == dict.fromkeys(NLI_CLASSES, 200)
    assert len(set(pairs)) == 600
    assert max(Counter(pair.premise for pair in pairs).values()) == 3


@pytest.mark.parametrize("cue", [negated, overlapping])
def test_no_surface_cue_gives_a_class_away(cue):
    counts = Counter(
        label for pair, label in zip(*load_source("builtin"), strict=True) if cue(pair)
    )
    assert all(0.25 < counts[label] / counts.total() < 0.42 for label in NLI_CLASSES)


def test_mnli_is_read_from_data_dir(tmp_path):
    (tmp_path / "mnli").mkdir()
    rows = "".join(f"P{i}\tH{i}\t{label}\n" for i, label in enumerate(NLI_CLASSES))
    (tmp_path / "mnli/train.tsv").write_text("sentence1\tsentence2\tgold_label\n" + rows)
    pairs, labels = load_source("mnli", str(tmp_path))
    assert (pairs[2], labels) == (Pair("P2", "H2"), list(NLI_CLASSES))


def test_a_users_file(tmp_path):
    pairs, labels = load_source(write(tmp_path / "own.csv", ["Neutral", *NLI_CLASSES[::2]]))
    assert pairs[0] == Pair("Premise 0.", "Claim 0.")
    assert labels == ["neutral", "entailment", "contradiction"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["entailment", "neutral"], "no example of contradiction"),
        ([*NLI_CLASSES, "maybe"], "row 4: the label 'maybe'"),
    ],
)
def test_a_source_needs_exactly_the_three_classes(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        load_source(write(tmp_path / "own.csv", labels))


def test_an_unknown_source_lists_the_choices():
    with pytest.raises(InputError, match="use builtin, mnli or a file"):
        load_source("snli")
