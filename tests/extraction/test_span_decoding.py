import itertools
from collections import Counter

import numpy as np
import pytest

from ufo_jax.fitting import span_review
from ufo_jax.fitting.tagger import Tagged, WordFeatures, fit_tagger
from ufo_jax.inference.decoding import Candidate, Lattice, candidates, decode, doubtful
from ufo_jax.text.phrases import phrases
from ufo_jax.text.words import joined, words_of


def lattice(logits):
    return Lattice.of(logits, [len(logits)])


def every_order(logits):
    """Each possible order of the tags of two labels, as its spans and its weight."""
    for tags in itertools.product(range(5), repeat=len(logits)):
        spans = []
        for n, tag in enumerate(tags):
            if tag in (1, 2):
                spans.append((n, n + 1, tag - 1))
            elif tag and spans and spans[-1][1:] == (n, tag - 3):
                spans[-1] = (spans[-1][0], n + 1, tag - 3)
            elif tag:
                break
        else:
            ends = sum(logits[stop - 1, 5 + label] for _, stop, label in spans)
            yield spans, np.exp(logits[np.arange(len(tags)), tags].sum() + ends)


def test_a_spans_probability_is_its_share_of_the_possible_orders():
    logits = np.random.default_rng(0).normal(0, 2, (4, 7))
    total, shares = sum(weight for _, weight in every_order(logits)), Counter()
    for spans, weight in every_order(logits):
        shares.update(dict.fromkeys(spans, weight / total))
    found = {one[:3]: one.probability for one in candidates(lattice(logits))}
    assert found == pytest.approx({span: one for span, one in shares.items() if one >= 0.02})
    alone = sum(weight for _, weight in every_order(logits[:1]))
    twice = Lattice.of(np.vstack([logits, logits[:1], logits]), [4, 1, 4])
    assert twice.log_sums.sum() == pytest.approx(np.log(total**2 * alone))
    assert twice.tags[:, :5].sum(1) == pytest.approx(np.ones(9))
    assert twice.tags[:, 5:].sum(0) == pytest.approx(twice.tags[:, 1:3].sum(0))


def test_a_cut_span_counts_as_its_two_parts():
    logits = np.random.default_rng(0).normal(0, 2, (4, 7))
    total, shares = sum(weight for _, weight in every_order(logits)), Counter()
    for spans, weight in every_order(logits):
        for first, stop, label in spans:
            edges = [first, 2, stop] if label == 0 and first < 2 < stop else [first, stop]
            shares.update({(*part, label): weight / total for part in itertools.pairwise(edges)})
    cuts = np.outer([True, False, True, False], [True, False])
    found = {span[:3]: span.probability for span in candidates(lattice(logits), cuts)}
    assert found == pytest.approx({span: share for span, share in shares.items() if share >= 0.02})


def test_of_overlapping_spans_the_likelier_stays():
    found = [Candidate(3, 4, 0, 0.9), Candidate(0, 2, 0, 0.4), Candidate(1, 3, 1, 0.5)]
    assert decode([*found, Candidate(5, 6, 0, 0.05)]) == [found[2], found[0]]


def fitted(runs, labels):
    return fit_tagger(WordFeatures(runs, None, None), labels, 0)


def test_the_tagger_learns_and_its_review_holds_texts_out():
    kinds = np.eye(4, dtype=np.float32)
    words = words_of("a b c a d")
    runs = [Tagged(kinds[[0, 1, 2, 0, 3]], [(1, 3, 0), (4, 5, 1)], n, words) for n in range(4)]
    found = decode(candidates(lattice(kinds[[3, 0, 1, 2]] @ fitted(runs, 2)[0].weights)))
    assert [one[:3] for one in found] == [(0, 1, 1), (2, 4, 0)]
    assert span_review.review(fitted(runs, 2)[1], "ab").estimate.accuracy == 1
    unlike = [Tagged(kinds[[n]], [(0, 1, n)], n, words[:1]) for n in range(4)]
    assert span_review.review(fitted(unlike, 5)[1], "abcde").estimate.accuracy == 0


def test_few_words_are_solved_as_many_are(monkeypatch):
    features = np.random.default_rng(0).normal(size=(8, 40)).astype(np.float32) / 6
    features[7] = features[0]
    runs = [Tagged(features, [(1, 3, 0)], 0, words_of("a " * 8))]
    few = features @ fitted(runs, 1)[0].weights
    monkeypatch.setattr("ufo_jax.fitting.dual_solver._MOST_FOR_GRAM", 0)
    assert features @ fitted(runs, 1)[0].weights == pytest.approx(few, abs=0.1)
    assert [span[:3] for span in decode(candidates(lattice(few)))] == [(1, 3, 0)]


def test_doubt_is_a_near_tie_with_a_rival_or_with_no_answer():
    clear = [Candidate(0, 2, 0, 0.8), Candidate(1, 2, 0, 0.19), Candidate(9, 10, 0, 0.03)]
    rivals, faint = [Candidate(3, 5, 0, 0.55), Candidate(4, 5, 1, 0.45)], Candidate(6, 7, 0, 0.19)
    assert doubtful([*clear, *rivals, faint]) == [faint, *rivals]


def test_calibration_lowers_a_confidence_that_is_wrong_half_the_time():
    run = Tagged(np.zeros((2, 1)), [(0, 1, 0)], 0)
    line = span_review._regression([(run, [Candidate(n, n + 1, 0, 0.95) for n in (0, 1)])] * 50, 0)[
        :2
    ]
    assert np.polyval(line, np.log(0.95 / 0.05)) == pytest.approx(0, abs=0.2)


def test_words_keep_their_places_in_any_script():
    text = "\ufeff Cafe\u0301\xa0👩🏽‍🚒 北京 A-17"
    words = words_of(text)
    assert [text[one.start : one.end] for one in words] == [
        *("Cafe\u0301", "👩🏽‍🚒", "北", "京", "A", "-", "17")
    ]
    assert joined(words) == "Café 👩🏽‍🚒 北京 A-17"


def test_phrases_are_names_and_runs_of_content_words():
    words = words_of("The Bank of Leeds has cheap loans at 3.5")
    found = [joined(words[first:stop]) for first, stop in phrases(words)]
    assert found == ["Bank of Leeds", "cheap loans", "3.5"]
