import jax
import pytest

from ufo_jax.runtime import precision


@pytest.mark.parametrize(("backend", "expected"), [("cpu", "float32"), ("gpu", "bfloat16")])
def test_auto_follows_the_hardware(backend, expected, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    assert precision.chosen_precision("auto") == expected
    assert precision.chosen_precision("float32") == "float32"
