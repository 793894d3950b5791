"""Entailment reads only the texts on which the sentence encoder is unsure."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from tests.fitting.topics import about
from ufo_jax.fitting import blending
from ufo_jax.fitting.fitters import Labels
from ufo_jax.inference.shortlist import Shortlist, margin

TOPICS = ["water", "the", "woman"]
EXAMPLES, NEW = about(TOPICS, 8, 0), about(TOPICS, 20, 1)[0]


@pytest.fixture(scope="module")
def model(make):
    """With half of the new texts on each side of its cut."""
    fitted = make().fit(*EXAMPLES)
    own = fitted._model
    margins = margin(logits_of(own.without_entailment()), False)
    own.shortlist = own.shortlist._replace(cut=float(np.median(margins)))
    return fitted


def logits_of(model):
    return np.array([found.logits for found in model.predict_all(NEW)])


def test_a_clear_text_gets_the_first_answer_and_a_close_one_the_full(model):
    own = model._model
    first = logits_of(own.without_entailment())
    full = logits_of(dataclasses.replace(own, shortlist=own.shortlist._replace(cut=np.inf)))
    close = margin(first, False) < own.shortlist.cut
    assert close.sum() == 30 and np.abs(full - first).max(1).min() > 1e-3
    assert_allclose(logits_of(own), np.where(close[:, None], full, first), atol=1e-4)
    asked = [list(found.features.asked) for found in own.predict_all(NEW)]
    likeliest = np.sort(np.argsort(first)[:, -2:]).tolist()
    assert asked == [
        two if is_close else [] for two, is_close in zip(likeliest, close, strict=True)
    ]


def test_an_answer_depends_on_neither_its_batch_nor_a_save_nor_an_export(model, tmp_path):
    together = model.predict_proba(NEW)
    assert_allclose([model.predict_proba([text])[0] for text in NEW], together, atol=1e-5)
    model.save(tmp_path / "saved")
    model.export(tmp_path / "export")
    for name in ("saved", "export"):
        assert_allclose(ufo_jax.load(tmp_path / name).predict_proba(NEW), together, atol=1e-4)


def test_which_texts_are_close_follows_the_shares(model, tmp_path):
    model.save(tmp_path)
    shares = dict(zip(TOPICS, (0.98, 0.01, 0.01), strict=True))
    shifted = ufo_jax.load(tmp_path).set_params(shares=shares)
    own, shift = shifted._model, np.log([shares[label] for label in shifted.task_.answers()])
    first = logits_of(own.without_entailment())
    close = margin(first + shift, False) < own.shortlist.cut
    assert (close != (margin(first, False) < own.shortlist.cut)).any()
    scores = np.array([list(record["scores"].values()) for record in shifted.predict_details(NEW)])
    unread = np.abs(scores - own.probabilities(first + shift)).max(1) < 1e-9
    assert (unread == ~close)[np.sort(scores)[:, -2] > 1e-3].all()


def test_an_explanation_of_a_clear_text_still_cites_entailment(model):
    records = model.predict_details(NEW[:6], explain=True)
    assert all(len(record["explanation"]["hypotheses"]) == 2 for record in records)
    assert [record["label"] for record in records] == model.predict(NEW[:6])


def test_the_cut_grows_with_how_far_entailment_moves_a_margin():
    by_text = np.random.default_rng(0).normal(size=(4000, 2))
    labels = Labels(by_text > 0, np.ones_like(by_text, bool), np.zeros(4000, int))
    cuts = [blending._cut(by_text, by_text + [move, 0], labels) for move in (0, 1, 2)]
    assert cuts == pytest.approx([0, 0.6, 1.2], abs=0.03)


@pytest.mark.parametrize(("lead", "asked"), [(0.7, [0, 1]), (0.9, None)])
def test_without_a_cut_a_text_goes_unread_only_if_its_answer_is_proven(model, lead, asked):
    shortlist = Shortlist(np.arange(2), 5, {"prototypes": 1.0}, widest_gap=8.0)
    logits, weights = {"prototypes": np.array([lead, 0])}, {"prototypes": 1.0, "entailment": -0.1}
    assert shortlist.asked(model.task_, logits, weights, 0.0) == asked
