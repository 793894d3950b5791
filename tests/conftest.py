import os
from pathlib import Path

import pytest

from tests.tiny import write_model


@pytest.fixture(scope="session")
def data_dir():
    """Real benchmark files; tests that need them skip unless UFO_JAX_DATA_DIR names a folder."""
    folder = os.environ.get("UFO_JAX_DATA_DIR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set UFO_JAX_DATA_DIR to run tests on real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("encoder"), layers=1, seed=1, head=False))


@pytest.fixture(scope="session")
def _tiny_model(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="session")
def tiny_model(_tiny_model, tiny_encoder):
    """A random NLI checkpoint. It also makes the tiny encoder the default one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UFO_JAX_ENCODER", tiny_encoder)
        yield _tiny_model


@pytest.fixture
def small_model(monkeypatch):
    """The real small model, with the real default encoder."""
    from ufo_jax import InputError
    from ufo_jax.models.hub import locate
    from ufo_jax.solving.text_prototypes import DEFAULT_ENCODER

    monkeypatch.delenv("UFO_JAX_ENCODER", raising=False)
    try:
        locate("small")
        locate(DEFAULT_ENCODER)
    except InputError as error:
        pytest.skip(str(error))
    return "small"
