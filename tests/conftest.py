import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from tests.tiny import write_model
from ufo_jax.paths import cache_root

# With tiny models nearly all of the time goes into compiling. Child processes inherit this.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
_SLOWEST = ("test_processes.py", "test_real_model.py", "test_frozen_behaviour.py")


def pytest_configure(config):
    """The run, with its workers and children, has a cache of its own. Only compilations last."""
    config.option.loadscopereorder = False  # xdist would start with the files of most tests.
    if hasattr(config, "workerinput"):
        return
    scratch, compilations = tempfile.TemporaryDirectory(), cache_root() / "compilations"
    config.add_cleanup(scratch.cleanup)
    with contextlib.suppress(OSError):
        compilations.mkdir(parents=True, exist_ok=True)
        Path(scratch.name, "compilations").symlink_to(compilations.absolute())
    os.environ["UFO_JAX_CACHE"] = scratch.name
    os.environ.pop("UFO_JAX_BASES", None)


def pytest_collection_modifyitems(items):
    """Started last, a slow file would leave the other worker idle."""
    items.sort(key=lambda item: item.path.name not in _SLOWEST)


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


@pytest.fixture(scope="session")
def download():
    """A model's location. It skips the test only when the hub cannot be reached at all."""
    from huggingface_hub.errors import LocalEntryNotFoundError

    from ufo_jax import InputError
    from ufo_jax.pretrained.hub import locate

    def location(name):
        try:
            return locate(name)
        except InputError as error:
            cause = error.__cause__
            answered = getattr(cause and cause.__cause__, "response", None) is not None
            if isinstance(cause, LocalEntryNotFoundError) and not answered:
                pytest.skip(str(error))
            raise

    return location


@pytest.fixture
def small_model(download, monkeypatch):
    """The real small model, with the real default encoder."""
    from ufo_jax.pretrained.declaration import DEFAULT_ENCODER

    monkeypatch.delenv("UFO_JAX_ENCODER", raising=False)
    download("small")
    download(DEFAULT_ENCODER)
    return "small"
