"""The inference code, copied into an export."""

import re
from pathlib import Path

from ufo_jax import __version__
from ufo_jax.tasks import Extraction, Questions, Task

# Another name, so that an export and an installed ufo-jax never stand in for each other.
PACKAGE = "ufo_runtime"
_SOURCE = Path(__file__).parents[1]
_COPIED = (
    *("errors.py", "paths.py", "pausing.py", "progress.py", "telemetry.py"),
    *(f"{part}/**/*.py" for part in ("text", "tasks", "files", "inference")),
    *(f"data/{name}.py" for name in ("__init__", "packing", "search", "tokens", "windows")),
    *(f"store/{name}.py" for name in ("__init__", "arrays", "examples", "exported", "folder")),
    *(f"store/{name}.py" for name in ("features", "manifest", "questions", "stored_encoders")),
    *("store/tree.py", "export/__init__.py", "export/program.py"),
)
_IMPORT = re.compile(r"^(\s*from )ufo_jax\b", re.MULTILINE)
_REQUIREMENTS = (
    *("numpy>=2.0", "onnxruntime>=1.22", "PyStemmer>=2.2", "regex>=2024.4", "safetensors>=0.6"),
    *("tokenizers>=0.22,<1", "tqdm>=4.66", "py3langid>=0.4", "joblib>=1.4"),
)
_GRAMMAR = "lemminflect>=0.2.3"
_PATTERNS = (
    *("dateparser>=1.2", "linkify-it-py>=2.0", "phonenumberslite>=8.13", "price-parser>=0.4"),
    "python-stdnum>=1.20",
)
_INIT = f'''from {PACKAGE} import telemetry

__version__ = "{__version__}"
telemetry.switch_off()
'''
_PROGRAM = f'''"""Answers with an exported ufo-jax model: python predict.py < rows.jsonl

In a program: from predict import Model; Model().predict([{{"text": "..."}}])
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent))

from {PACKAGE}.export import program


class Model(program.Model):
    def __init__(self, folder=Path(__file__).resolve().parent, columns=None):
        super().__init__(folder, columns)


if __name__ == "__main__":
    program.main(Model)
'''


def write_code(task: Task, folder: Path) -> None:
    for file in (file for pattern in _COPIED for file in _SOURCE.glob(pattern)):
        copy = folder / PACKAGE / file.relative_to(_SOURCE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_IMPORT.sub(rf"\1{PACKAGE}", file.read_text("utf-8")), "utf-8")
    (folder / PACKAGE / "__init__.py").write_text(_INIT)
    (folder / "predict.py").write_text(_PROGRAM)
    by_grammar = task.kind in ("choice", "coreference", "relation", "entailment")
    parts = task.questions.values() if isinstance(task, Questions) else [task]
    by_patterns = any(isinstance(part, Extraction) for part in parts)
    (folder / "requirements.txt").write_text(
        "\n".join([*_REQUIREMENTS, *[_GRAMMAR] * by_grammar, *_PATTERNS * by_patterns, ""])
    )
