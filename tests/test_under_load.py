"""Saving and loading beside other savers, forks, interruptions and very many labels."""

import multiprocessing
import pickle
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli import add as command
from ufo_jax.cli.main import main
from ufo_jax.cli.parser import build_parser
from ufo_jax.store import folder
from ufo_jax.tasks import classification, pairs

PAIRS = [("the cat purrs", "A pet is here."), ("stock prices fell", "All is well.")]
PAIRS += [(f"{text} again", claim) for text, claim in PAIRS]
LABELS = [True, False] * 2
FORMATS = Path(__file__).parent / "fixtures" / "formats"


@pytest.fixture(scope="module")
def models(tiny_model):
    """Two, told apart by their seeds."""
    task = tasks.Entailment()
    return [UFOEntail(task, tiny_model, seed, steps=0).fit(PAIRS, LABELS) for seed in (0, 1)]


@pytest.fixture
def saved(models, tmp_path):
    models[0].save(tmp_path / "model")
    return tmp_path / "model"


def test_loads_beside_two_savers_find_a_whole_model(models, saved):
    # Each call opens the folder for itself, so threads contend for its lock as processes do.
    with ThreadPoolExecutor(2) as pool:
        savers = [pool.submit(lambda m: [m.save(saved) for _ in range(4)], one) for one in models]
        seeds = [ufo_jax.load(saved).seed]
        while not all(saver.done() for saver in savers):
            seeds.append(ufo_jax.load(saved).seed)
    assert [saver.exception() for saver in savers] == [None, None]
    assert set(seeds) <= {0, 1}
    assert len(list(saved.iterdir())) == 2


def test_no_text_survives_in_what_a_killed_save_left(models, saved):
    shutil.copytree(next(saved.glob("ufo-*")), saved / f"ufo-{'0' * 16}")
    models[0].save(saved, examples=False)
    assert not any(b"purrs" in file.read_bytes() for file in saved.rglob("*") if file.is_file())


@pytest.mark.parametrize("name", ["examples.json", "arrays.safetensors"])
def test_a_damaged_byte_is_named(saved, name):
    (file,) = saved.glob(f"*/{name}")
    content = bytearray(file.read_bytes())
    content[-10] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        ufo_jax.load(saved)


# Format 2 has no checksum.
@pytest.mark.parametrize(("version", "damaged"), [("v4", b"bat"), ("v2", b"c\xfft")])
def test_a_damaged_byte_in_an_older_formats_examples_is_named(tmp_path, version, damaged):
    shutil.copytree(FORMATS / version / "classification", tmp_path, dirs_exist_ok=True)
    (file,) = tmp_path.glob("*/examples.json")
    file.write_bytes(file.read_bytes().replace(b"cat", damaged))
    with pytest.raises(InputError, match="examples.json is damaged"):
        ufo_jax.load(tmp_path)


@pytest.mark.parametrize(("after", "seed"), [("arrays.safetensors", 0), ("manifest.json", 1)])
def test_ctrl_c_leaves_one_whole_model(models, saved, monkeypatch, after, seed):
    write = folder.write_atomically

    def write_and_press(file, content):
        write(file, content)
        if file.name == after:
            raise KeyboardInterrupt

    monkeypatch.setattr(folder, "write_atomically", write_and_press)
    with pytest.raises(KeyboardInterrupt):
        models[1].save(saved)
    assert len(list(saved.iterdir())) == 2
    assert ufo_jax.load(saved).seed == seed


@pytest.mark.parametrize("second", ["a dog barks", PAIRS[0][0]], ids=["new", "known"])
def test_of_two_adds_at_once_neither_undoes_the_other(saved, tmp_path, monkeypatch, capsys, second):
    both_loaded, first_saved, save = (
        threading.Barrier(2, timeout=60),
        threading.Event(),
        folder.save,
    )

    def save_in_turn(model, *others, **options):
        both_loaded.wait()
        if not any(one.premise == "a cow moos" for one in model.examples):
            assert first_saved.wait(60)
        content = save(model, *others, **options)
        first_saved.set()
        return content

    def add(text):
        file = tmp_path / f"{text}.csv"
        file.write_text(f"premise,hypothesis,label\n{text},A pet is here.,true\n")
        command.run(build_parser().parse_args(["add", str(saved), str(file)]))

    monkeypatch.setattr(folder, "save", save_in_turn)
    with ThreadPoolExecutor(2) as pool:
        first, later = [pool.submit(add, text) for text in ("a cow moos", second)]
    first.result()
    with pytest.raises(InputError, match="add them again"):
        later.result()
    assert capsys.readouterr().out.count("Saved") == 1
    monkeypatch.undo()
    add(second)
    held = {one.premise for one in ufo_jax.load(saved)._model.examples}
    assert held == {"a cow moos", second, *(text for text, _ in PAIRS)}


def test_a_full_disk_is_the_commands_exit_1(tiny_model, tmp_path, monkeypatch, capsys):
    write = folder.write_atomically

    def write_on_a_full_disk(*args):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))
        try:
            write(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(folder, "write_atomically", write_on_a_full_disk)
    file = Path(__file__).parents[1] / "examples" / "entailment" / "train.csv"
    assert main(["fit", str(file), "--model", tiny_model, "--out", str(tmp_path)]) == 1
    assert "Free some disk space" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_load_keeps_the_source(tiny_model, tmp_path):
    source = tmp_path / "pairs.csv"
    shutil.copy(Path(__file__).parents[1] / "examples" / "entailment" / "train.csv", source)
    UFOEntail(tasks.Entailment(), tiny_model, source=source).save(tmp_path / "model")
    assert ufo_jax.load(tmp_path / "model").source == str(source)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork_every_call_says_what_to_do(models, saved):
    model, pickled = models[0], pickle.dumps(models[0])
    calls = [
        lambda: model.predict(PAIRS),
        lambda: model.fit(PAIRS, LABELS),
        lambda: model.save(saved),
        lambda: ufo_jax.load(saved),
        lambda: pickle.loads(pickled).predict(PAIRS),
    ]

    def in_the_child():
        for call in calls:
            with pytest.raises(InputError, match="'spawn'.* in each worker"):
                call()

    child = multiprocessing.get_context("fork").Process(target=in_the_child)
    child.start()
    child.join(30)
    status = child.exitcode
    child.kill()
    assert status == 0


def test_many_labels_show_progress_and_few_pairs_are_built(tiny_model, capsys, monkeypatch):
    labels, built = [f"topic {number}" for number in range(500)], []
    for module in (pairs, classification):
        monkeypatch.setattr(module, "Pair", lambda *pair: built.append(1) or tasks.Pair(*pair))
    UFOEntail(tasks.Classification(), tiny_model, steps=0).fit(labels, labels)
    assert len(labels) <= len(built) < 10 * len(labels)
    shown = capsys.readouterr().err
    for stage in ("reading labels", "reading examples"):
        assert stage in shown
