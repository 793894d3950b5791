import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or (as JSON Lines) a list, and returns the path."""

    def save(content, name="rows.csv"):
        if isinstance(content, list):
            content, name = "".join(json.dumps(row) + "\n" for row in content), "rows.jsonl"
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
