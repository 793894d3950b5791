import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import f1_score, get_scorer, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.files import read_examples
from ufo_jax.tasks.registry import KINDS

EXAMPLES = Path(__file__).parents[1] / "examples"
TEXTS = ["the cat purrs", "stock prices fell", "goal in extra time"]
TEXTS += [f"{text} again" for text in TEXTS]
PAIRS = [(text, "Something happened.") for text in TEXTS]
RELATED = [{"text": text, "head": "it", "tail": "that"} for text in TEXTS]
TOPICS = ["sport", "money", "pets"] * 2
FOLDS = [([0, 1, 2], [3, 4, 5]), ([3, 4, 5], [0, 1, 2])]
MATRIX = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]] * 2)
NAMES = ["pets", "money", "news"]
NAMED = [["pets"], ["money"], ["pets", "money"]] * 2


@pytest.fixture
def make(tiny_model):
    def estimator(task=None, **settings):
        return UFOEntail(task or tasks.Classification(), tiny_model, steps=0, **settings)

    return estimator


@pytest.mark.parametrize(
    ("task", "items", "labels", "classes"),
    [
        (tasks.Entailment(), PAIRS, ["yes", "no"] * 3, ["no", "yes"]),
        (tasks.Entailment(), PAIRS, [True, False] * 3, [False, True]),
        (tasks.Entailment(["yes", "no"]), PAIRS, ["yes", "no"] * 3, ["no", "yes"]),
        (tasks.Relation(), RELATED, ["owns", "none", "causes"] * 2, ["causes", "none", "owns"]),
        (tasks.Classification(labels=TOPICS[:3]), TEXTS, TOPICS, ["money", "pets", "sport"]),
        (tasks.Classification(labels=TOPICS[:2]), TEXTS, TOPICS[:2] * 3, ["money", "sport"]),
    ],
)
def test_scorers_read_the_right_columns(make, task, items, labels, classes):
    fitted = make(task).fit(items, labels)
    assert fitted.classes_.tolist() == classes
    found = fitted.predict_proba(items)
    scores = [one["scores"] for one in fitted.predict_details(items)]
    assert_allclose(found, [[row[label] for label in classes] for row in scores])
    likelihood = np.mean([np.log(row[label]) for row, label in zip(scores, labels, strict=True)])
    assert log_loss(labels, found) == pytest.approx(-likelihood)
    areas = [
        roc_auc_score(np.equal(labels, one), found[:, column]) for column, one in enumerate(classes)
    ]
    assert np.mean(areas) != 0.5  # Or a swap of the columns would not show.
    area = get_scorer("roc_auc" if len(classes) == 2 else "roc_auc_ovr")
    for model in (fitted, make_pipeline(fitted)):
        assert get_scorer("neg_log_loss")(model, items, labels) == pytest.approx(likelihood)
        assert area(model, items, labels) == pytest.approx(np.mean(areas))
        assert model.classes_.tolist() == classes
        assert_array_equal(model.predict_proba(items), found)


@config_context(enable_metadata_routing=True)
def test_a_pipeline_routes_metadata(make):
    weights = np.array([1, 1, 0] * 2)
    pipeline = make_pipeline(model := make()).fit(TEXTS, TOPICS)
    right = np.array(model.predict(TEXTS)) == TOPICS
    assert pipeline.score(TEXTS, TOPICS) == pytest.approx(right.mean())
    with pytest.raises(UnsetMetadataPassedError, match="set_score_request"):
        pipeline.score(TEXTS, TOPICS, sample_weight=weights)
    with pytest.raises(TypeError, match="takes no groups"):
        model.set_fit_request(groups=True)
    model.set_fit_request(sample_weight="counts").set_score_request(sample_weight=True)
    twin = clone(pipeline).fit(TEXTS, TOPICS, counts=weights)
    assert twin.classes_.tolist() == ["money", "sport"]
    first_wrong = twin.predict(TEXTS)
    first_wrong[0] = "money" if first_wrong[0] == "sport" else "sport"
    assert twin.score(TEXTS, first_wrong, sample_weight=weights) == pytest.approx(3 / 4)


def test_found_labels_stay_sorted_through_saving_and_refitting(make, tmp_path):
    fitted = make(tasks.Entailment()).fit(PAIRS, ["yes", "no"] * 3)
    fitted.save(tmp_path)
    loaded = ufo_jax.load(tmp_path)
    assert_array_equal(loaded.predict_proba(PAIRS), fitted.predict_proba(PAIRS))
    for model in (loaded.zero_shot(), loaded.set_params(seed=1).fit(PAIRS, ["yes", "no"] * 3)):
        assert model.classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize("labels", [TOPICS, [2, 0, 1] * 2])
def test_cross_val_predict_gives_sorted_columns_and_keeps_the_wording(make, labels):
    model = make(tasks.Classification(labels=labels[:3]))
    found = cross_val_predict(model, TEXTS, labels, cv=FOLDS, method="predict_proba")
    by_hand = clone(model).fit(TEXTS[3:], labels[3:]).predict_proba(TEXTS[:3])
    assert_allclose(found[:3], by_hand)
    assert cross_val_predict(model, TEXTS, labels, cv=FOLDS)[:3].tolist() == [
        sorted(labels[:3])[column] for column in by_hand.argmax(1)
    ]


def test_cross_val_predict_says_when_the_wording_is_lost(make, caplog):
    found = cross_val_predict(make(), TEXTS, TOPICS, cv=FOLDS, method="predict_proba")
    assert found.shape == (6, 3)
    assert "declare them on the task" in caplog.text
    spare = make(tasks.Classification(labels=["art", *TOPICS[:3]]))
    with pytest.raises(InputError, match="declare only the labels in y"):
        cross_val_predict(spare, TEXTS, TOPICS, cv=FOLDS, method="predict_proba")


def test_a_grid_searches_the_template_in_other_processes(make):
    templates = ["It is about {}.", "{}!"]
    grid = GridSearchCV(
        make(), {"task__template": templates}, scoring="neg_log_loss", cv=FOLDS, n_jobs=2
    ).fit(TEXTS, TOPICS)
    assert len(set(grid.cv_results_["mean_test_score"])) == 2
    assert grid.best_estimator_.task_.template == grid.best_params_["task__template"]
    assert UFOEntail(**make().get_params()).task == tasks.Classification()
    with pytest.raises(InputError, match="no field templat,"):
        make().set_params(task__templat="{}")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_fitted_estimator_is_copied_whole(make, duplicate):
    fitted = make(tasks.Entailment()).fit(PAIRS, [True, False] * 3)
    twin = duplicate(duplicate(fitted))
    assert_array_equal(twin.predict_proba(PAIRS), fitted.predict_proba(PAIRS))
    assert twin.predict_details(PAIRS, explain=True) == fitted.predict_details(PAIRS, explain=True)


def test_a_fine_tuned_model_is_pickled_without_its_base(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "fixtures" / "formats" / "v2")
    model = ufo_jax.load("classification")
    pickled = pickle.dumps(model)
    assert_array_equal(pickle.loads(pickled).predict_proba(TEXTS), model.predict_proba(TEXTS))
    assert len(pickled) < Path("base/model.safetensors").stat().st_size


def test_arguments_have_scikit_learns_names(make):
    placed, named = make().fit(TEXTS, TOPICS), make().fit(X=TEXTS, y=TOPICS)
    assert_array_equal(placed.predict_proba(TEXTS), named.predict_proba(X=TEXTS))
    assert placed.score(TEXTS, TOPICS) == named.score(X=TEXTS, y=TOPICS)


def test_a_clone_that_took_numbers_for_its_labels_gives_only_probabilities(make, tmp_path):
    model, numbers = make(tasks.Classification(labels=TOPICS[:3])), np.array([2, 0, 1] * 2)
    with pytest.raises(InputError, match="label"):
        model.fit(TEXTS, numbers)
    numbered = clone(model).fit(TEXTS, numbers)
    for action in (lambda: numbered.predict(TEXTS), lambda: numbered.save(tmp_path)):
        with pytest.raises(InputError, match="only predict_proba"):
            action()


def test_predictions_are_a_list_that_an_array_compares_with_elementwise(make):
    predicted = make().fit(TEXTS, [0, 1, 2] * 2).predict(TEXTS[:3])
    assert type(predicted) is list
    for kind in (np.array, pd.Series):
        assert list(predicted == kind([0, 1, 0])) == [True, True, False]


def test_a_weight_is_a_number_of_copies(make, caplog):
    weighted = make().fit(TEXTS, TOPICS, sample_weight=[1.5, 0.5, 0.5, 0, 0.5, 0.6])
    assert "rounded" in caplog.text
    rows = [0, 0, 0, 1, 2, 4, 5]
    repeated = make().fit([TEXTS[n] for n in rows], [TOPICS[n] for n in rows])
    assert_array_equal(weighted.predict_proba(TEXTS), repeated.predict_proba(TEXTS))
    (right,) = weighted.predict(TEXTS[:1])
    wrong = next(label for label in TOPICS if label != right)
    assert weighted.score(TEXTS[:1] * 3, [None, right, wrong], [9, 0.3, 0.1]) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "needs 6"), ([-1] * 6, "0 or more"), ([0] * 6, "zero"), ([99] + [1] * 5, "limit is 32")],
)
def test_unusable_weights_are_refused(make, weights, message):
    with pytest.raises(InputError, match=message):
        make().fit(TEXTS, TOPICS, weights)


@pytest.mark.parametrize(
    ("matrix", "declared"),
    [
        (MATRIX, NAMES),
        (sparse.csr_matrix(MATRIX), NAMES),
        (pd.DataFrame(MATRIX == 1, columns=NAMES), None),
    ],
)
def test_an_indicator_matrix_is_the_labels_that_it_marks(make, matrix, declared, tmp_path):
    by_name = make(tasks.Classification(labels=NAMES, multi_label=True)).fit(TEXTS, NAMED)
    fitted = make(tasks.Classification(labels=declared, multi_label=True)).fit(TEXTS, matrix)
    assert fitted.classes_.tolist() == NAMES
    in_order = fitted.predict_proba(TEXTS)[:, np.argsort(NAMES)]
    assert_array_equal(in_order, by_name.predict_proba(TEXTS))
    predicted = fitted.predict(TEXTS)
    assert_array_equal(predicted, fitted.predict_proba(TEXTS) > 0.5)
    assert fitted.score(TEXTS, matrix) == by_name.score(TEXTS, NAMED)
    assert fitted.score(TEXTS, pd.DataFrame(predicted, columns=NAMES)[NAMES[::-1]]) == 1
    expected = f1_score(MATRIX, predicted, average="micro")
    assert get_scorer("f1_micro")(fitted, TEXTS, MATRIX) == expected
    fitted.save(tmp_path)
    assert_array_equal(ufo_jax.load(tmp_path).predict(TEXTS), predicted)
    assert ufo_jax.load(tmp_path).classes_.tolist() == NAMES


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (MATRIX[:, :2], "2 columns, but the task has 3"),
        (MATRIX / 2, "example 1: the column 'pets' holds 0.5"),
        (pd.DataFrame(MATRIX, columns=NAMES[::-1]), "in that order"),
        (pd.DataFrame(MATRIX, columns=NAMES, dtype="Int64").shift(), "example 1: .* holds nan"),
    ],
)
def test_a_doubtful_matrix_is_refused(make, matrix, message):
    with pytest.raises(InputError, match=message):
        make(tasks.Classification(labels=NAMES, multi_label=True)).fit(TEXTS, matrix)


class Tags(tasks.Task):
    multi_label = True

    def answers(self, item):
        return NAMES

    def pairs(self, item):
        return [tasks.Pair(item, f"It is about {name}.") for name in NAMES]


def test_a_custom_tasks_labels_are_scored_in_any_order(make):
    fitted = make(Tags()).fit(TEXTS, NAMED)
    predicted = fitted.predict(TEXTS)
    assert max(map(len, predicted)) > 1
    assert fitted.score(TEXTS, [tuple(labels[::-1]) for labels in predicted]) == 1


@pytest.mark.parametrize("folder", ["tickets", "entailment", "choice", "coreference", "relation"])
def test_score_agrees_with_predict(make, folder):
    examples = read_examples(next((EXAMPLES / folder).glob("train.*")))
    task, items = KINDS[examples.kind]().with_labels(examples.labels), examples.items[:6]
    model = make(task)
    labels = model.predict(items)
    assert model.score(items, labels) == 1
    labels[0] = next(answer for answer in task.answers(items[0]) if answer != labels[0])
    assert model.score(items, labels) == pytest.approx(5 / 6)


def test_one_text_under_two_labels_is_remarked_on_once(make, tiny_model, tmp_path, caplog, capsys):
    make().fit(["a cat", "a cat", "cash", "A  cat"], ["pets", "pets", "money", "money"])
    assert "examples 1 and 4 have the same text, and the labels differ" in caplog.text
    (file := tmp_path / "train.csv").write_text("text,label\na cat,pets\na cat,money\n")
    flags = ["--model", tiny_model, "--steps", "0", "--out", str(tmp_path / "model")]
    assert main(["fit", str(file), *flags]) == 0
    assert capsys.readouterr().err.count("the labels differ") == 1


class Numbers(tasks.Classification):
    """scikit-learn's checks feed rows of numbers, which this reads as texts."""

    def text(self, item):
        return " ".join(f"{number:.0f}" for number in np.ravel(item)[:3])


# The others are about numeric features, or want more digits than float32 has.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_fit_score_takes_y",
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_dont_overwrite_parameters",
        "check_dict_unchanged",
        "check_fit_idempotent",
        "check_estimators_pickle",
        "check_pipeline_consistency",
        "check_sample_weights_list",
        "check_sample_weights_shape",
        "check_sample_weights_not_overwritten",
    ],
)
def test_scikit_learns_own_checks(make, check):
    getattr(estimator_checks, check)("UFOEntail", make(Numbers(), k=2))
