import jax
import pytest

from ufo_jax.runtime import precision


@pytest.mark.parametrize(
    ("backend", "flags", "width", "expected"),
    [
        ("cpu", "avx2 avx512f avx512_vnni", 768, "float32"),
        ("cpu", "avx512f avx512_bf16", 768, "bfloat16"),
        ("cpu", "avx512f amx_bf16", 16, "float32"),
        ("cpu", None, 768, "float32"),
        ("gpu", "avx2", 768, "bfloat16"),
    ],
)
def test_auto_follows_the_hardware(backend, flags, width, expected, tmp_path, monkeypatch):
    if flags:
        (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    monkeypatch.setattr(precision, "_PROCESSOR_FILE", tmp_path / "cpuinfo")
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    assert precision.chosen_precision("auto", width) == expected
    assert precision.chosen_precision("float32", width) == "float32"
