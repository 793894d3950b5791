import pytest

from benchmarks.pages import PAGES, refreshed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "<!-- table" in page.read_text("utf-8")],
    ids=lambda p: p.name,
)
def test_the_tables_are_those_of_the_result_files(page):
    assert refreshed(page) == page.read_text("utf-8"), "run python -m benchmarks.pages"
