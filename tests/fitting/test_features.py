"""Each text is encoded once, and every labelled row teaches."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ufo_jax
from tests.fitting.topics import about
from tests.tiny import write_model
from ufo_jax import UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.files import read_examples
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.store.features import FeatureStore
from ufo_jax.tasks.registry import KINDS

EXAMPLES = Path(__file__).parents[2] / "examples"
TOPICS = ["water", "woman"]
OLD, MORE, POOL = about(TOPICS, 5, 0), about(TOPICS, 1, 1), about(TOPICS, 20, 2)


@pytest.fixture
def encoded(monkeypatch):
    """The tokens of each sequence that has met a network."""
    seen = []
    for name in ("encode_pairs", "token_states", "tapped_states"):

        def counted(self, sequences, run=getattr(OnnxEncoder, name)):  # noqa: B008
            seen.extend(tokens.tobytes() for tokens in sequences)
            return run(self, sequences)

        monkeypatch.setattr(OnnxEncoder, name, counted)
    return seen


def write_csv(file, texts, labels):
    rows = (f'"{text}",{label}\n' for text, label in zip(texts, labels, strict=True))
    file.write_text("text,label\n" + "".join(rows))
    return str(file)


@pytest.mark.parametrize("folder", ["tickets", "entailment", "choice", "relation", "invoices"])
def test_a_second_fit_runs_no_network_and_gives_the_same(make, encoded, folder):
    examples = read_examples(next((EXAMPLES / folder).glob("train.*")))
    model = make(KINDS[examples.kind]()).fit(examples.items, examples.labels)
    assert len(encoded) == len(set(encoded)) > 0
    before = model.predict_details(examples.items[:3])
    encoded.clear()
    assert model.fit(examples.items, examples.labels) and not encoded
    assert model.predict_details(examples.items[:3]) == before


def test_the_commands_encode_only_what_is_new(tiny_model, tmp_path, encoded):
    old, pool = write_csv(tmp_path / "old.csv", *OLD), write_csv(tmp_path / "pool.csv", *POOL)
    more, out = write_csv(tmp_path / "more.csv", POOL[0][:2], POOL[1][:2]), str(tmp_path / "model")
    fit, suggest = ["fit", old, "--model", tiny_model, "--out", out], ["suggest", out, pool]
    counts = []
    for command in (fit, fit, suggest, suggest, ["add", out, more], suggest):
        encoded.clear()
        assert not main(command)
        counts.append(len(encoded))
    # A text has a vector and a pair for each label, and so has each label a vector.
    assert counts == [10 * 3 + 2, 0, 40, 0, 2 * 2, 0]


def test_a_save_without_examples_has_no_features(make, tmp_path):
    model = make().fit(*OLD)
    model.save(tmp_path)
    assert list(tmp_path.rglob("features.*"))
    model.save(tmp_path, examples=False)
    assert not main(["suggest", str(tmp_path), write_csv(tmp_path.with_suffix(".csv"), *POOL)])
    assert not list(tmp_path.rglob("features.*"))


def test_a_save_holds_nothing_of_an_earlier_fits_texts(make, tmp_path):
    make().fit(*POOL).fit(*OLD).save(tmp_path / "second")
    make().fit(*OLD).save(tmp_path / "first")
    assert len({file.stat().st_size for file in tmp_path.rglob("features.*")}) == 1


@pytest.mark.parametrize("damage", [lambda data: data[:99], lambda data: data[:-900] + bytes(900)])
def test_damaged_features_are_made_again(make, tmp_path, damage):
    make().fit(*OLD).save(tmp_path)
    expected = ufo_jax.load(tmp_path).partial_fit(*MORE).predict_proba(POOL[0])
    (file,) = tmp_path.rglob("features.*")
    file.write_bytes(damage(file.read_bytes()))
    found = ufo_jax.load(tmp_path).partial_fit(*MORE).predict_proba(POOL[0])
    assert_allclose(found, expected, atol=1e-4)


def test_another_model_does_not_take_these_features(make, tmp_path):
    other = write_model(tmp_path / "other", seed=7)
    changed = make().fit(*OLD).set_params(model=other).fit(*OLD)
    fresh = UFOEntail(changed.task, other).fit(*OLD)
    assert_array_equal(changed.predict_proba(POOL[0]), fresh.predict_proba(POOL[0]))
    assert pickle.loads(pickle.dumps(changed)).partial_fit(*MORE).review_.examples == 12


def test_a_full_store_still_gives_what_is_asked(monkeypatch):
    monkeypatch.setattr("ufo_jax.store.features._MOST_BYTES", 8)
    store = FeatureStore()
    found = store.through("scope", [b"a", b"b", b"a"], lambda new: [[n % 2] * 2 for n in new])
    assert_array_equal(found, [[0, 0], [1, 1], [0, 0]])
    assert store.get("scope", b"b") is None and store.get("other", b"a") is None


def rare(seed, count=400):
    """One row in twenty is of the first topic."""
    few, most = about(TOPICS[:1], count // 20, seed), about(TOPICS[1:], count - count // 20, seed)
    return few[0] + most[0], few[1] + most[1]


def test_every_row_is_used_and_their_mix_is_learnt(make):
    model, traffic = make().fit(*rare(0)), rare(1)[0]
    assert model.review_.examples == len(set(rare(0)[0]))
    for shares in (None, {"water": 0.05}):
        chances = model.set_params(shares=shares).predict_proba(traffic)
        assert 0.03 < chances[:, 0].mean() < 0.08


def test_a_label_that_would_never_be_answered_is_named_with_a_threshold(make, caplog):
    texts, labels = POOL[0], list(np.random.default_rng(0).permutation(POOL[1]))
    make().fit(texts, labels)
    assert "never answer" not in caplog.text
    model = make(shares={"water": 0.01}).fit(texts, labels)
    assert "never answer 'water'" in caplog.text and "water" not in model.predict(texts)
    threshold = float(caplog.text.split("--threshold water=")[1].split()[0])
    found = np.array(model.set_params(thresholds={"water": threshold}).predict(texts))
    assert (found[np.equal(labels, "water")] == "water").mean() >= 0.5


def test_rows_that_were_asked_for_do_not_lower_the_estimate(make, tmp_path):
    model = make().fit(*about(TOPICS, 15, 0))
    before, hard = model.estimate_.accuracy, about(["the", "man"], 30, 3)[0]
    for start in (0, 30):
        asked = [hard[start + n] for n in model.suggest(hard[start : start + 30], n=10)]
        model.save(tmp_path)
        model = ufo_jax.load(tmp_path).partial_fit(asked, TOPICS * 5)
    assert model.review_.examples == 30 and model.estimate_.accuracy > before - 0.1
    unmarked = [
        [row.item for row in model._model.examples],
        [row.label for row in model._model.examples],
    ]
    assert make().fit(*unmarked).estimate_.accuracy < model.estimate_.accuracy - 0.1


@pytest.mark.parametrize(
    ("labels", "template"),
    [
        (["positive", "very_negative", "other"], "This text is {}."),
        (["billing", "sports", "urgent"], "This text is about {}."),
        ([1, 2], "This text is about {}."),
    ],
)
def test_qualities_are_worded_as_qualities(make, labels, template):
    texts = OLD[0][: len(labels)]
    assert make(tasks.Classification()).fit(texts, labels).task_.template == template
    assert make().fit(texts, labels).task_.template == "It is about {}."


def test_what_was_suggested_does_not_change_a_new_fit(make):
    model = make().fit(*OLD)
    rows = [*model.suggest(POOL[0], n=8), 0, 1, 2]
    again = [[part[n] for n in rows] for part in POOL]
    fresh = make().fit(*again).predict_proba(OLD[0])
    assert_allclose(model.fit(*again).predict_proba(OLD[0]), fresh, atol=1e-4)


def test_a_balanced_sample_of_pairs_gives_an_estimate_for_the_rows_as_they_are(make, monkeypatch):
    monkeypatch.setattr("ufo_jax.fitting.reading.MOST_PAIRS", 60)
    texts = about(["the"], 400, 0)[0]
    model = make(tasks.Entailment()).fit(
        [(t, "It is.") for t in texts], [True] * 20 + [False] * 380
    )
    assert model.estimate_.accuracy > 0.85


def test_copies_of_heavy_examples_leave_room_for_the_others(make, encoded, monkeypatch):
    monkeypatch.setattr("ufo_jax.fitting.reading.MOST_PAIRS", 80)
    make(tasks.Entailment()).fit([(t, "It is.") for t in POOL[0]], POOL[1], [20] * 20 + [1] * 20)
    assert len(encoded) == 2 * len(POOL[0]) + 1  # The pairs, and each text alone
