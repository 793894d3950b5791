"""The tiny sentence encoders that `make_encoders.py` wrote."""

import shutil
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
BASE = FIXTURES / "formats" / "v2" / "base"
COMMIT = "0123456789" * 4


def assemble(case, folder):
    for part in filter(Path.exists, (BASE, FIXTURES / "encoders" / case)):
        shutil.copytree(part, folder, dirs_exist_ok=True)
    return folder
