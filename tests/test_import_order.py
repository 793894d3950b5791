import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ufo_jax"
WITHOUT_JAX = ["errors", "paths", "intervals", "text", "tasks", "files", "data"]
ORDER = [*WITHOUT_JAX, "models", "graphs", "runtime", "training", "predictors", "fitting", "saving"]
ORDER += ["pickling", "export", "scikit", "estimator", "evaluation", "experiments", "cli"]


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
