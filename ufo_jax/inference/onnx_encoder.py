"""The `Encoder` on ONNX Runtime. It runs a folder of graphs: an export's, or the cache's."""

import functools
import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ufo_jax.data import packing
from ufo_jax.data.tokens import Tokenizer
from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Adaptation, Checkpoint, PairOutputs, Traits
from ufo_jax.inference.sessions import Session, feed, open_session, usable_cores
from ufo_jax.pausing import in_this_context, pause

GRAPH, HEAD, DESCRIPTION = "model.onnx", "head.onnx", "encoder.json"
# A tuned sentence encoder's GRAPH stops below its trained layers, and these go on from there.
FROZEN_TOP, TUNED_TOP = "frozen_top.onnx", "tuned_top.onnx"
_BATCH_TOKENS = 256
_MEND = "export or copy the model again, and load it anew"


class OnnxEncoder:
    """`adaptation` is what the graphs were made with, so that the model can be saved again."""

    def __init__(self, folder: Path, adaptation: Adaptation | None = None) -> None:
        self.adaptation = adaptation
        self._sessions: dict[tuple[str, bool], Session] = {}
        self._opening = threading.Lock()
        self._describe(folder)

    def _describe(self, folder: Path) -> None:
        try:
            described = json.loads((folder / DESCRIPTION).read_bytes())
            self.checkpoint = Checkpoint(**described["checkpoint"])
            self.traits = Traits(**described["traits"])
            self.precision: str = described["precision"]
            self.folder, self._written = folder, (folder / GRAPH).stat().st_mtime_ns
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is missing or damaged ({error}); {_MEND}") from error

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.folder)

    def encode_pairs(self, sequences: Sequence[np.ndarray]) -> PairOutputs:
        rows = {}
        for layout, found in self._batches(sequences):
            found["gate"] = np.full(len(layout.members), np.nan)
            if self.traits.tuned:
                inputs = {name: found[name] for name in ("logits", "features", "means")}
                head = _run(self._session(HEAD), inputs)
                found |= {"logits": head["scores"], "gate": head.get("gate", found["gate"])}
            for slot, member in enumerate(layout.members):
                rows[member] = [found[name][slot] for name in PairOutputs._fields]
        return PairOutputs(*map(np.array, zip(*map(rows.get, range(len(rows))), strict=True)))

    def token_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._by_token(sequences, "states", [TUNED_TOP] * self.traits.tuned)

    def frozen_and_tuned(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._by_token(sequences, "states", [FROZEN_TOP, TUNED_TOP])

    def tapped_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._by_token(sequences, "tapped")

    def _by_token(
        self, sequences: Sequence[np.ndarray], output: str, tops: Sequence[str] = ()
    ) -> list[np.ndarray]:
        states = {}
        for layout, found in self._batches(sequences, tops):
            flat = found[output].reshape(-1, *found[output].shape[2:])
            for member, start in zip(layout.members, layout.starts.tolist(), strict=True):
                states[member] = flat[start : start + len(sequences[member])]
        return [states[index] for index in range(len(sequences))]

    def _batches(
        self, sequences: Sequence[np.ndarray], tops: Sequence[str] = ()
    ) -> Iterator[tuple[packing.Layout, dict[str, np.ndarray]]]:
        sides = [self.tokenizer.sides(tokens) for tokens in sequences]
        layouts = packing.even_batches([len(tokens) for tokens in sequences], _BATCH_TOKENS)
        # Given enough batches, a core for each beats sharing every operator among the cores.
        side_by_side = len(layouts) >= 2 * usable_cores() > 2
        session, *above = (self._session(graph, side_by_side) for graph in (GRAPH, *tops))

        def run(layout: packing.Layout) -> tuple[packing.Layout, dict[str, np.ndarray]]:
            pause()
            found = _run(session, inputs := feed(layout, sequences, sides))
            if ends := [_run(top, inputs | {"tokens": found["states"]})["states"] for top in above]:
                found["states"] = ends[0] if len(ends) == 1 else np.stack(ends, 2)
            return layout, found

        with ThreadPoolExecutor(usable_cores()) as pool:
            yield from (pool.map if side_by_side else map)(in_this_context(run), layouts)

    def _session(self, graph: str, one_core: bool = False) -> Session:
        with self._opening:
            if (graph, one_core) not in self._sessions:
                self._sessions[graph, one_core] = self._open_session(graph, one_core)
            return self._sessions[graph, one_core]

    def _open_session(self, graph: str, one_core: bool) -> Session:
        try:
            if (self.folder / GRAPH).stat().st_mtime_ns != self._written:
                raise OSError("it was replaced after the model was loaded")
            return open_session(self.folder / graph, one_core)
        except Exception as error:  # ONNX Runtime raises many unrelated types.
            raise InputError(
                f"{self.folder / graph} cannot be opened ({error}); {_MEND}"
            ) from error


def _run(session: Session, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))
