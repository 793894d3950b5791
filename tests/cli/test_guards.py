import csv
import shutil
from pathlib import Path

from ufo_jax import UFOEntail

SIGNS = Path(__file__).parents[1] / "files/samples/leading_signs.csv"


def test_suggested_texts_reach_the_model_as_they_were(cli, fitted, monkeypatch):
    shutil.copytree(fitted, "m")
    assert cli("suggest", "m", SIGNS, "--out", "next.csv").status == 0
    written = Path("next.csv").read_text()
    assert written.count("'") == 3
    Path("next.csv").write_text(written.replace(",\n", ",billing\n"))
    added, partial_fit = [], UFOEntail.partial_fit

    def watched(self, items, *others, **options):
        added.extend(items)
        return partial_fit(self, items, *others, **options)

    monkeypatch.setattr(UFOEntail, "partial_fit", watched)
    assert cli("add", "m", "next.csv").status == 0
    _, *rows = csv.reader(SIGNS.read_text().splitlines())
    assert sorted(added) == sorted(text for (text,) in rows)
