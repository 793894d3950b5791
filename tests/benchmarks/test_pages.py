import pytest

from benchmarks.pages import ROOT, refreshed


@pytest.mark.parametrize(
    "name", ["results", "classification", "speed", "long-documents", "suite", "fast"]
)
def test_the_tables_are_those_of_the_result_files(name):
    page = ROOT / "docs" / f"{name}.md"
    text = page.read_text("utf-8")
    assert "<!-- table" in text
    assert refreshed(page) == text, "run python -m benchmarks.pages"
