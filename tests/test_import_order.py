import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ufo_jax"
WITHOUT_JAX = ["errors", "paths", "pausing", "progress", "telemetry", "intervals", "text", "tasks"]
WITHOUT_JAX += ["counting", "files", "overwriting", "task_options", "data", "inference"]
WITHOUT_JAX += ["tallying", "frames", "pretrained"]
ORDER = [*WITHOUT_JAX, "store", "models", "graphs", "runtime", "training", "fitting", "export"]
ORDER += ["spark", "estimator", "evaluation", "experiments", "labelling", "serving", "cli"]


def imports(part):
    files = [*(PACKAGE / part).rglob("*.py"), *PACKAGE.glob(f"{part}.py")]
    assert files
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_part_has_its_place():
    parts = {path.stem for path in PACKAGE.glob("[a-z]*") if path.name != "py.typed"}
    assert {part for part in parts if list(PACKAGE.glob(f"{part}/*.py"))} <= set(ORDER)
    assert {path.stem for path in PACKAGE.glob("[a-z]*.py")} <= set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_from_those_above_it(part):
    found = list(imports(part))
    used = {names[1] for names in found if names[0] == "ufo_jax" and len(names) > 1}
    assert used.isdisjoint(ORDER[ORDER.index(part) + 1 :])
    assert part not in WITHOUT_JAX or {"jax", "flax"}.isdisjoint(names[0] for names in found)


def test_inference_loads_no_jax_even_through_another_package():
    files = (PACKAGE / "inference").rglob("[a-z]*.py")
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert "ufo_jax.inference.onnx_encoder" in loaded.split()
    assert {"jax", "jaxlib", "flax", "optax", "orbax"}.isdisjoint(loaded.split())
