import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ufo_jax.data import packing


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 512) | st.integers(1, 40), max_size=80))
def test_every_sequence_lies_whole_in_exactly_one_place(lengths):
    sequences = [np.arange(length) + 1000 * (index + 1) for index, length in enumerate(lengths)]
    seen = []
    for layout in packing.batches(lengths):
        tokens = layout.fill(sequences)
        assert not tokens[layout.segments < 0].any()
        for slot, member in enumerate(layout.members):
            own = layout.segments == slot
            assert own.any(1).sum() == 1
            assert np.flatnonzero(own)[0] == layout.starts[slot]
            assert tokens[own].tolist() == sequences[member].tolist()
            assert layout.positions[own].tolist() == list(range(lengths[member]))
        seen += layout.members
    assert sorted(seen) == list(range(len(lengths)))


def test_rows_are_nearly_full():
    lengths = np.random.default_rng(0).integers(50, 140, 500).tolist()
    slots = sum(layout.segments.size for layout in packing.batches(lengths))
    assert sum(lengths) / slots > 0.96


def test_there_are_only_eight_shapes():
    random = np.random.default_rng(0)
    shapes = {
        layout.segments.shape
        for longest in range(2, 513, 5)
        for count in (1, 7, 60)
        for layout in packing.batches(random.integers(1, longest, count).tolist())
    }
    assert len(shapes) == 8


def test_even_batches_hold_every_sequence_once_with_no_padding():
    lengths = np.random.default_rng(0).integers(15, 200, 256).tolist() + [512]
    layouts = packing.even_batches(lengths, 400)
    assert sorted(member for one in layouts for member in one.members) == list(range(257))
    for layout in layouts:
        held = np.bincount(layout.segments[layout.segments >= 0])
        assert held.tolist() == [lengths[member] for member in layout.members]
    assert sum(one.segments.size for one in layouts) == sum(lengths)
