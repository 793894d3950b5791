import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from ufo_jax import InputError
from ufo_jax.store.orbax_arrays import read_arrays, write_arrays
from ufo_jax.training.checkpoints import Checkpoints


def tree(value, size=5000):
    return {"weights": np.full(size, value, "f4"), "count": np.array(value, np.int32)}


@pytest.fixture
def checkpoints(tmp_path):
    saved = Checkpoints(tmp_path)
    for step in (1, 2, 3):
        saved.save(step, tree(step))
    return saved


def test_the_latest_is_restored_and_two_are_kept(checkpoints, tmp_path):
    step, restored = checkpoints.restore(tree(0))
    assert (step, restored["count"], restored["weights"][-1]) == (3, 3, 3.0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["2", "3"]


@pytest.mark.parametrize("harm", ["cut", "flip", "delete"])
def test_a_damaged_latest_falls_back_and_its_step_can_be_saved_again(checkpoints, tmp_path, harm):
    for file in (tmp_path / "3").rglob("d/*"):
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 0xFF
        file.write_bytes(content[:10] if harm == "cut" else content)
        if harm == "delete":
            file.unlink()
    assert checkpoints.restore(tree(0))[0] == 2
    checkpoints.save(3, tree(7))
    assert checkpoints.restore(tree(0))[1]["count"] == 7


def test_a_checkpoint_of_other_shapes_is_refused(checkpoints):
    with pytest.raises(InputError, match="another model"):
        checkpoints.restore(tree(0, size=10))


def test_a_release_s_arrays_are_read_and_written_again_in_the_same_layout(tmp_path):
    def layout(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.parent.name != "d"}

    folders = sorted(Path(__file__).parents[1].glob("fixtures/formats/v[12]/*/ufo-*/weights"))
    assert folders
    for number, released in enumerate(folders):
        arrays = read_arrays(released, 0)  # It checks them against their stored checksum.
        write_arrays(again := tmp_path / str(number), 0, arrays)
        assert layout(again) == layout(released)
        np.testing.assert_equal(read_arrays(again, 0), arrays)


def test_a_full_disk_loses_nothing(checkpoints):
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match="Free some disk space") as failure:
            checkpoints.save(4, tree(4, size=1 << 20))
        assert isinstance(failure.value.__cause__, OSError)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert checkpoints.restore(tree(0))[0] == 3
