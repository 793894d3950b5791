import contextlib

import pytest

from tests.labelling.helpers import TICKETS, write_rows
from ufo_jax.labelling.project import open_project
from ufo_jax.labelling.workbench import Workbench
from ufo_jax.labelling.workshop import Workshop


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
            shop = Workshop(held.enter_context(open_project(tmp_path / "out", flags)))
            held.callback(shop.stop)
            return Workbench(shop, shop.project.questions[0])

        yield open_bench
