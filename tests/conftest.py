import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """Real benchmark files; tests that need them skip unless UFO_JAX_DATA_DIR names a folder."""
    folder = os.environ.get("UFO_JAX_DATA_DIR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set UFO_JAX_DATA_DIR to run tests on real data")
    return Path(folder).resolve()
