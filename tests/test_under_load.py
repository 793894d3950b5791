"""Saving and loading beside other savers, forks, interruptions and very many labels."""

import json
import multiprocessing
import pickle
import resource
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.fitting import solver
from ufo_jax.tasks import classification
from ufo_jax.training import checkpoints

PAIRS = [("the cat purrs", "A pet is here."), ("stock prices fell", "All is well.")]


@pytest.fixture(scope="module")
def models(tiny_model):
    """Two, told apart by their seeds."""
    task = tasks.Entailment()
    return [UFOEntail(task, tiny_model, seed, steps=0).fit(PAIRS, [True, False]) for seed in (0, 1)]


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


@pytest.mark.parametrize("checksum", [True, False])
def test_a_damaged_byte_in_the_examples_is_named(saved, checksum):
    (file,) = saved.glob("*/examples.json")
    file.write_bytes(file.read_bytes().replace(b"cat", b"bat" if checksum else b"c\xfft"))
    if not checksum:  # As in formats 1 and 2.
        manifest = json.loads((saved / "manifest.json").read_text())
        del manifest["examples_checksum"]
        (saved / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="examples.json is damaged"):
        ufo_jax.load(saved)


def test_ctrl_c_does_not_reach_the_writer_and_leaves_the_old_model(models, saved, monkeypatch):
    write, finished = checkpoints.write_arrays, []

    def press_and_write(*args):
        threading.Event().wait(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        finished.append(write(*args))

    monkeypatch.setattr(checkpoints, "write_arrays", press_and_write)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            models[1].save(saved)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert finished
    assert len(list(saved.iterdir())) == 2
    assert ufo_jax.load(saved).seed == 0


def test_a_full_disk_is_the_commands_exit_1(tiny_model, tmp_path, monkeypatch, capsys):
    write = checkpoints.write_arrays

    def write_on_a_full_disk(*args):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, limits[1]))
        try:
            write(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(checkpoints, "write_arrays", write_on_a_full_disk)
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
        lambda: model.fit(PAIRS, [True, False]),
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
    for module in (solver, classification):
        monkeypatch.setattr(module, "Pair", lambda *pair: built.append(1) or tasks.Pair(*pair))
    UFOEntail(tasks.Classification(), tiny_model, steps=0).fit(labels, labels)
    assert len(labels) <= len(built) < 10 * len(labels)
    shown = capsys.readouterr().err
    for stage in ("reading labels", "reading examples", "shortlisting", "calibrating"):
        assert stage in shown
