"""Runs with one `cache_dir` share what depends on the source alone, and gain nothing but time."""

import pytest

from ufo_jax.experiments.config import default_config
from ufo_jax.experiments.run import run
from ufo_jax.experiments.workdir import read_predictions
from ufo_jax.runtime.runner import Runner
from ufo_jax.training import adapt, source_only

PAPER = {"recipe": "paper", "source_support": 1, "source_queries": 4}


@pytest.fixture
def paper_run(settings, tmp_path):
    def carry_out(name, shares=True, **fields):
        cache = {"cache_dir": str(tmp_path / "cache")} if shares else {}
        run(default_config(**settings | PAPER | cache | fields), tmp_path / name, keep_model=False)
        return tmp_path / name

    return carry_out


@pytest.fixture
def passes(monkeypatch):
    """For each pass through the model: its first layer, its last, and how many pairs it took."""
    seen, real = [], Runner._run

    def counted(self, sequences, frozen, first, stop, *rest):
        seen.append((first, stop, len(sequences)))
        return real(self, sequences, frozen, first, stop, *rest)

    monkeypatch.setattr(Runner, "_run", counted)
    return seen


@pytest.fixture
def trainings(monkeypatch):
    seen, real = [], adapt.train
    for module in (adapt, source_only):
        monkeypatch.setattr(module, "train", lambda *all: seen.append(1) or real(*all))
    return seen


def test_source_queries_are_run_once_for_a_seed_and_give_the_same_losses(paper_run, passes):
    fields = {"steps": 3, "memory_gb": 5e-5, "source": "mnli"}

    def query_passes(name, **more):
        passes.clear()
        losses = (paper_run(name, **fields, **more) / "metrics.jsonl").read_text()
        return losses, sum(count for first, _, count in passes if first is None)

    query_passes("other", learning_rate=0.5)
    (shared, few), (alone, many) = query_passes("shared"), query_passes("alone", shares=False)
    assert shared == alone
    assert few < many


def test_the_prototypical_network_trains_and_reads_the_split_once_for_every_k(
    paper_run, trainings, passes
):
    paper_run("first", method="protonet", k=2)
    passes.clear()
    shared = paper_run("second", method="protonet", k=1)
    assert len(trainings) == 1
    assert not passes
    alone = paper_run("alone", shares=False, method="protonet", k=1)
    for ours, expected in zip(read_predictions(shared), read_predictions(alone), strict=True):
        assert ours["scores"] == pytest.approx(expected["scores"], abs=1e-4)


@pytest.mark.parametrize("change", [{"seed": 1}, {"learning_rate": 0.1}, {"dev_every": 1}])
def test_another_seed_or_rate_or_a_choice_of_step_trains_anew(paper_run, trainings, change):
    paper_run("first", method="protonet")
    paper_run("second", method="protonet", **change)
    assert len(trainings) == 2
