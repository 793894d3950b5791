import pytest


@pytest.fixture
def program(tmp_path):
    """Writes a shell script to `tmp_path/bin`, or another folder, as a stand-in for a program."""

    def write(name, script, folder=tmp_path / "bin"):
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)

    return write
