"""`calibrate`, on a model whose logits are known."""

import numpy as np
import pytest

from ufo_jax import InputError, tasks
from ufo_jax.fitting.traffic import Targets, calibrate_rule
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import DecisionRule


class Overconfident:
    """A text is a number, drawn around -1.5 or 1.5. The true log-odds are a third of these."""

    reads = ()

    def logits(self, task, batch):
        return [np.array([0, 9 * float(one.item)]) for one in batch]


def model_of(multi_label=False):
    task = tasks.Classification(labels=["usual", "rare"], multi_label=multi_label)
    return FittedModel(task, {"own": Overconfident()}, {"own": 1.0}, fitted=True)


def traffic(rows, seed):
    rng = np.random.default_rng(seed)
    rare = rng.random(rows) < 0.2
    return [str(one) for one in rng.normal(3 * rare - 1.5)], np.where(
        rare, "rare", "usual"
    ).tolist()


@pytest.mark.parametrize("name", ["precision", "recall"])
def test_it_finds_the_shares_and_the_confidence_and_a_target_holds_on_new_rows(name):
    model, targets = model_of(), Targets(**{name: {"rare": 0.9}})
    rule, expected = calibrate_rule(model, DecisionRule(), *traffic(600, 0), targets)
    assert rule.shares["rare"] == pytest.approx(0.2, abs=0.04)
    assert rule.scale == pytest.approx(1 / 3, rel=0.2)
    texts, truths = traffic(1500, 1)
    records = map(Decider(model, rule), model.predict_all(texts))
    given, rare = np.array([one["label"] for one in records]) == "rare", np.array(truths) == "rare"
    reached = rare[given].mean() if name == "precision" else given[rare].mean()
    assert 0.88 < reached < 0.98
    assert getattr(expected.labels[1], name).value == pytest.approx(reached, abs=0.05)


def test_with_several_labels_each_has_a_share_of_its_own():
    texts, truths = traffic(300, 0)
    sets = [["usual", "rare"] if one == "rare" else ["usual"] for one in truths]
    rule, expected = calibrate_rule(model_of(True), DecisionRule(), texts, sets, Targets())
    assert rule.shares == pytest.approx({"usual": 1, "rare": 0.2}, abs=0.05)
    assert expected.accuracy.value > 0.9


@pytest.mark.parametrize(
    ("rows", "targets", "message"),
    [
        (10, Targets(), "at least 20"),
        (40, Targets({"rare": 0.95}), "too few to show a precision of 0.95"),
        (400, Targets({"rare": 0.95}, {"rare": 0.95}), "at most .* at that recall"),
        (400, Targets(None, {"rare": 0.97, "usual": 0.99}), "cannot hold beside"),
        (40, Targets({"odd": 0.5}), "names 'odd'"),
        (40, Targets({"rare": 1}), "below 1"),
    ],
)
def test_a_target_that_the_sample_cannot_show_is_refused(rows, targets, message):
    with pytest.raises(InputError, match=message):
        calibrate_rule(model_of(), DecisionRule(), *traffic(rows, 0), targets)
