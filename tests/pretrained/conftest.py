import pytest
from huggingface_hub import constants

from tests.pretrained.encoders import COMMIT, assemble


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """Puts an encoder in an empty hub cache, with the hub out of reach."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def put(case, name):
        root = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        (root / "refs").mkdir(parents=True)
        (root / "refs" / "main").write_text(COMMIT)
        return assemble(case, root / "snapshots" / COMMIT)

    return put
