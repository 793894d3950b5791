"""The one training loop."""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import numpy as np

from ufo_jax.data.episodes import Episodes
from ufo_jax.errors import InputError
from ufo_jax.models.family import Params
from ufo_jax.models.heads import Head
from ufo_jax.pausing import in_this_context
from ufo_jax.progress import progress_bar
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.runner import Runner
from ufo_jax.training.batches import CACHE_BYTES, Batches
from ufo_jax.training.optimiser import is_frozen
from ufo_jax.training.step import Setup, State, compiled_step

Tree = TypeVar("Tree")
_STEPS_IN_FLIGHT = 2  # Metrics are read this late, so that the devices never wait for the host.


class Diverged(InputError):
    """The loss or the weights are no longer finite."""


class Snapshot(NamedTuple):
    """All that a run needs to go on. `best` is empty unless dev labels choose the step."""

    state: State
    best: Params
    best_score: np.ndarray


class Source(Protocol):
    """A run's batches, which all have one shape."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __call__(self, step: int, local_devices: Sequence[int]) -> Any: ...


class Recorder(Protocol):
    """A run's lasting record."""

    def restore(self, like: Snapshot) -> tuple[int, Snapshot] | None: ...

    def log(self, step: int, metrics: dict[str, float]) -> None: ...

    def best_step(self) -> int: ...

    def is_due(self, step: int) -> bool: ...

    def save(self, step: int, snapshot: Snapshot) -> None: ...


@dataclasses.dataclass(frozen=True)
class LoopOptions:
    progress: bool = False
    recorder: Recorder | None = None
    dev_score: Callable[[Params], float] | None = None  # If given, the best step is kept.
    dev_every: int = 5
    patience: int = 0  # Stop once dev has not improved for this many steps; 0 never does.
    cache_bytes: int = CACHE_BYTES
    # Not for a run that may resume: an entry's last bits depend on the pairs it was packed with.
    shared_cache: Cache | None = None
    source_cache: Cache | None = None  # For what depends on the source alone. It changes no bit.
    device_count: int | None = None  # All by default.


@functools.partial(jax.jit, static_argnums=(0, 1))
def _new_head(head: Head, width: int, seed: int) -> Params:
    return head.init(jax.random.key(seed), width)


def initial_params(setup: Setup, runner: Runner, seed: int) -> Params:
    """What stands above the frozen layers, on the host."""
    return {
        part: weights
        for part, weights in runner.backbone.params.items()
        if part in ("hidden", "classifier", "relative")
        or not is_frozen(part, setup.depth, setup.head)
    } | jax.device_get(_new_head(setup.head, setup.architecture.width, seed))


def initial_state(
    setup: Setup, runner: Runner, seed: int, constants: Params | None = None
) -> State:
    """On the host. The optimiser starts from zeros, which take no memory until written."""
    params = initial_params(setup, runner, seed) | (constants or {})
    shapes = jax.eval_shape(setup.optimiser().init, params)
    return State(params, jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes))


def train(
    setup: Setup,
    runner: Runner,
    episodes: Episodes,
    seed: int,
    options: LoopOptions,
    constants: Params | None = None,
) -> Params:
    """Algorithm 1. `constants` are further parts of the parameters, which stay as they are."""

    def batches(device_count: int) -> Batches:
        caches = options.cache_bytes, options.shared_cache, options.source_cache
        return Batches(runner, episodes, setup.depth, setup.recipe.steps, device_count, *caches)

    return train_loop(setup, initial_state(setup, runner, seed, constants), batches, seed, options)


def train_loop(
    setup: Setup, state: State, source: Callable[[int], Source], seed: int, options: LoopOptions
) -> Params:
    """Run the recipe's steps, or those that are left, and return the weights on the host.

    `source` is given the number of devices, and is not called if no step is left.
    """
    steps, recorder = setup.recipe.steps, options.recorder
    snapshot = Snapshot(state, state.params if options.dev_score else {}, np.array(-1, np.float32))
    done, snapshot = (recorder and recorder.restore(snapshot)) or (0, snapshot)
    state, best, best_score = snapshot
    del snapshot
    best_step = recorder.best_step() if recorder and done else 0

    def has_stalled(step: int) -> bool:
        scored = bool(options.dev_score) and step % options.dev_every == 0
        return scored and 0 < options.patience <= step - best_step

    if done == steps or has_stalled(done):
        return best or state.params

    used = tuple(devices.in_use()[: options.device_count])
    local = [number for number, device in enumerate(used) if device in jax.local_devices()]
    batches = source(len(used))
    step_function = compiled_step(setup, used, batches.shape)
    state = devices.replicate(state, used)
    unread: deque[tuple[int, dict[str, jax.Array]]] = deque()
    bar = progress_bar("training" if options.progress else None, steps, done)

    def read_metrics(leave: int) -> None:
        while len(unread) > leave:
            step, on_device = unread.popleft()
            metrics = {name: float(value) for name, value in on_device.items()}
            _require_finite(metrics, "loss", step)
            bar.set_postfix(metrics, refresh=False)
            bar.update()
            if recorder:
                recorder.log(step, metrics)

    prepare = in_this_context(batches)  # It runs the frozen layers, on this run's devices.
    with bar, ThreadPoolExecutor(1) as host:
        upcoming = host.submit(prepare, done, local)
        for step in range(done + 1, steps + 1):
            batch = upcoming.result()
            if step < steps:
                upcoming = host.submit(prepare, step, local)
            state, metrics = step_function(state, batch, np.uint32(seed), np.uint32(step))
            unread.append((step, metrics))
            read_metrics(leave=_STEPS_IN_FLIGHT - 1)
            if options.dev_score and (step % options.dev_every == 0 or step == steps):
                read_metrics(leave=0)
                params = _to_host(state.params, step)
                if np.float32(score := options.dev_score(params)) > best_score:
                    best, best_score, best_step = params, np.array(score, np.float32), step
                if recorder:
                    recorder.log(step, {"dev_score": score})
            if recorder and recorder.is_due(step):
                read_metrics(leave=0)
                recorder.save(step, Snapshot(_to_host(state, step), best, best_score))
            if has_stalled(step):
                break
        read_metrics(leave=0)
    return best or _to_host(state.params, steps)


def _to_host(tree: Tree, step: int) -> Tree:
    # A copy: on a CPU a view would pin the buffer that the next step is to reuse.
    tree = jax.tree.map(np.array, tree)
    _require_finite(tree, "update", step)
    return tree


def _require_finite(tree: object, what: str, step: int) -> None:
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)):
        raise Diverged(
            f"the {what} at step {step} is not finite, so training stopped; any earlier "
            "checkpoint is kept. Start again with a lower learning rate"
        )
