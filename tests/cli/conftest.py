import io
import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ufo_jax.cli import models
from ufo_jax.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a copy of examples/."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        if stdin is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, tiny_model):
    """The tiny model, fitted on the tickets."""
    folder = tmp_path_factory.mktemp("cli") / "tickets"
    flags = ["--out", str(folder), "--model", str(tiny_model), "--steps", "1"]
    assert main(["fit", str(EXAMPLES / "tickets/train.csv"), *flags]) == 0
    return folder


@pytest.fixture(scope="session")
def exported(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    assert main(["export", str(fitted), "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def no_model(monkeypatch):
    """Fails the test if the command gets as far as a model."""

    def refuse(*_, **__):
        pytest.fail("a model was opened before the mistake was found")

    monkeypatch.setattr(models, "open_model", refuse)
    monkeypatch.setattr("ufo_jax.estimator.UFOEntail.fit", refuse)
