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

ROOT = Path(__file__).parents[1]
PAGES = [
    "docs/cli.md",
    "docs/python.md",
    "docs/improving.md",
    "docs/export.md",
    "docs/counting.md",
    *(f"docs/tasks/{page.name}" for page in sorted(ROOT.glob("docs/tasks/*.md"))),
    "README.md",
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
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
            elif arguments[0] == "sweep":  # It needs the benchmarks' data, and hours.
                assert (ROOT / build_parser().parse_args(arguments).config).is_file()
            else:
                assert main(arguments) == 0, command
                ran += 1
    assert ran, f"{page} has no example"


@pytest.mark.parametrize(
    "page",
    [
        str(page.relative_to(ROOT))
        for pattern in ("README.md", "[be]*/README.md", "docs/**/*.md")
        for page in sorted(ROOT.glob(pattern))
    ],
)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]+`", "", (ROOT / page).read_text("utf-8"))  # A mark looks like a link.
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [
        target for target in targets if not (ROOT / page).parent.joinpath(target).exists()
    ] == []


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
