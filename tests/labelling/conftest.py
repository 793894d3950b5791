import contextlib

import pytest

from tests.labelling.helpers import TICKETS, write_rows
from ufo_jax.labelling.project import open_project
from ufo_jax.labelling.workbench import Workbench


@pytest.fixture
def tickets(tmp_path):
    return write_rows(tmp_path / "tickets.csv", TICKETS)


@pytest.fixture
def opened(tmp_path, tiny_model):
    """Opens the test's folder as the command would, after closing what had it before."""
    with contextlib.ExitStack() as held:

        def open_bench(file, **flags):
            held.close()
            flags = {"file": str(file), "model": tiny_model, **flags}
            bench = Workbench(held.enter_context(open_project(tmp_path / "out", flags)))
            held.callback(bench.stop)
            return bench

        yield open_bench
