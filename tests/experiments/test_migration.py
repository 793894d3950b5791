"""Workdirs of earlier releases. The fixture is one that a release left after its first step."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest

from ufo_jax import InputError
from ufo_jax.experiments import migration, run
from ufo_jax.experiments.config import default_config
from ufo_jax.experiments.own_files import TASK_FIELDS

RELEASED = Path(__file__).parents[1] / "fixtures" / "workdir"


def last_step(folder):
    return json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])


def test_a_release_s_checkpoint_takes_the_step_that_the_release_took(settings, tmp_path, caplog):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    saved = json.loads((RELEASED / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(saved | settings))  # Its folders have moved.
    run.run(default_config(**settings), tmp_path, keep_model=False)
    assert "resuming after step 1" in caplog.text
    assert last_step(tmp_path) == pytest.approx(last_step(RELEASED), abs=1e-3)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_checkpoint_that_is_older_than_a_field_goes_on_as_it_began(
    settings, tmp_path, monkeypatch, caplog, recipe
):
    settings, then = (
        settings | {"recipe": recipe},
        {"feature": "first_token", "authors_adam": False},
    )
    with monkeypatch.context() as patch:
        patch.setattr(run, "shutil", mock.Mock())  # That release kept its checkpoints.
        first = run.run(default_config(**settings, **then), tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    saved["plan"] = saved.pop("training")[::-1]
    for field in (*then, "probe", "wording", "base_configuration", *TASK_FIELDS):
        del saved[field]
    (tmp_path / "config.json").write_text(json.dumps(saved))
    (tmp_path / "results.json").unlink()
    resumed = run.run(default_config(**settings), tmp_path)
    assert (resumed["metrics"], resumed["settings"]) == (first["metrics"], first["settings"])
    assert "resuming after step 2" in caplog.text
    assert run.run(default_config(**settings), tmp_path) == resumed
    with pytest.raises(InputError, match="feature: 'first_token' → 'means'"):
        run.run(default_config(**settings, feature="means"), tmp_path)
    del resumed["score_interval"]
    assert "[" not in run.closing_line(migration.upgrade_results(resumed))
