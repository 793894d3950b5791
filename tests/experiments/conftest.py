import pytest

from tests.tiny import write_benchmarks, write_model


@pytest.fixture(scope="session")
def settings(tiny_model, tmp_path_factory):
    return {
        "model": tiny_model,
        "language_model": str(write_model(tmp_path_factory.mktemp("plain"), head=False, seed=3)),
        "data_dir": str(write_benchmarks(tmp_path_factory.mktemp("data"))),
        "k": 2,
        "steps": 2,
        "trainable_layers": 1,
        "progress": False,
    }
