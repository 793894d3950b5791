"""The commands and Python blocks of the manual run as written, on a tiny model."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from ufo_jax import UFOEntail
from ufo_jax.cli.main import main
from ufo_jax.cli.parser import build_parser
from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.pretrained import hub
from ufo_jax.store.manifest import is_saved_model

ROOT = Path(__file__).parents[1]
MANUAL = ["README.md", *(str(page.relative_to(ROOT)) for page in sorted(ROOT.glob("docs/**/*.md")))]
# A block of `sh` or `py` needs what a test lacks, such as a benchmark or a cluster.
BLOCK = re.compile(r"^```(bash|console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in MANUAL if BLOCK.search((ROOT / page).read_text("utf-8"))]
COMMAND = re.compile(r"^(?:\$ )?(?:\.venv/bin/)?ufo-jax (.*)", re.MULTILINE)


@pytest.fixture
def sandbox(tmp_path, monkeypatch, tiny_model):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for alias in ("small", "base", "large"):
        monkeypatch.setitem(hub.ALIASES, alias, str(tiny_model))
    fit = UFOEntail.fit

    def fit_briefly(self, items, labels, **options):
        # Compiling the step for each page would take minutes; other tests train.
        self.steps, self.source, self.trainable_layers = 0, None, TRAINABLE_LAYERS
        return fit(self, items, labels, **options)

    monkeypatch.setattr(UFOEntail, "fit", fit_briefly)


@pytest.mark.parametrize("page", PAGES)
def test_page_runs(page, sandbox):
    namespace, ran = {"__name__": "__main__"}, 0
    for language, code in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
            ran += 1
            continue
        for command in COMMAND.findall(code.replace("\\\n", " ")):
            arguments = shlex.split(command, comments=True)
            if arguments[0] == "label":  # It waits for a person.
                assert Path(build_parser().parse_args(arguments).file).is_file()
            elif arguments[0] == "serve":  # It runs until it is stopped.
                assert all(map(is_saved_model, build_parser().parse_args(arguments).models))
            else:
                assert main(arguments) == 0, command
            ran += 1
    assert ran, f"{page} has no example"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*MANUAL, "CHANGELOG.md", "benchmarks/README.md", "examples/README.md"]
)
def test_links_lead_to_files_and_headings(page):
    page, broken = ROOT / page, []
    prose = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))  # A mark looks like a link.
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "label",
        "fit",
        "add",
        "suggest",
        "calibrate",
        "predict",
        "evaluate",
        "count",
        "serve",
        "export",
        "sweep",
    ],
)
def test_every_flag_is_documented(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flag = re.compile(r"--[a-z][a-z-]*")
    documented = {"--help", *flag.findall((ROOT / "docs/cli.md").read_text("utf-8"))}
    assert documented >= set(flag.findall(capsys.readouterr().out.partition("options:")[2]))
