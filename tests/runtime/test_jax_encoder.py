import jax
import pytest

from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.jax_encoder import runner_at


@pytest.mark.parametrize(("backend", "expected"), [("cpu", "float32"), ("gpu", "bfloat16")])
def test_auto_follows_the_hardware(tiny_model, backend, expected, monkeypatch):
    backbone = load_backbone(tiny_model)
    # Made beforehand, since other tests share them and must not get runners for a GPU.
    runners = {one: runner_at(backbone, one) for one in ("float32", "bfloat16")}
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    assert runner_at(backbone, "auto") is runners[expected]
    assert runner_at(backbone, "auto").precision == expected
    assert runner_at(backbone, "float32").precision == "float32"
