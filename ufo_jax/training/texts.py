"""Prototype episodes for a sentence encoder: each text should point the way of its labels.

A bank holds every text's latest vector, so a step costs the same for any number of labels.

Axes: N texts, C labels, S slots of a batch, R rows, L tokens in a row, D encoder width.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ufo_jax.data import packing
from ufo_jax.data.episodes import TRAINABLE_LAYERS, EpisodeSizes
from ufo_jax.inference.encoder import Adaptation
from ufo_jax.models.changes import as_changes
from ufo_jax.models.family import Packed, Params, layer_name
from ufo_jax.models.forward import forward
from ufo_jax.models.heads import Head
from ufo_jax.models.layers import einsum
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.devices import AXIS
from ufo_jax.runtime.runner import Runner
from ufo_jax.training.loop import LoopOptions, initial_state, train_loop
from ufo_jax.training.recipes import Recipe
from ufo_jax.training.step import Setup, Tallies

ROW_LENGTH = packing.ROW_LENGTHS[0]  # A longer text trains on its opening.
_ROWS, _SLOTS_IN_ROW = 6, 24
_BEST_LOG_ODDS = 8.0
_PASSES, _FEWEST_STEPS = 3.5, 12
_MOST_STEPS = 96  # At a width of 768. A narrower encoder takes more in the same time.
_MOST_WEIGHTS = 38_000_000  # Each is saved as a byte.


class Texts(NamedTuple):
    tokens: Sequence[np.ndarray]
    pooling: Sequence[np.ndarray]  # Each token's weight in its text's vector
    vectors: np.ndarray  # [N, D], before training
    membership: np.ndarray  # [N, C], from 0 to 1
    multi_label: bool


class TextBatch(NamedTuple):
    """One device's share of an episode. Spare slots have zero weight."""

    packed: Packed  # The output of the frozen layers
    pooling: np.ndarray  # [R, L]
    texts: np.ndarray  # [S], indices into N
    weights: np.ndarray  # [S], each one's share of the loss


def sharpness(labels: int) -> float:
    """Turns a cosine into a logit, so that only a text which points wholly its label's way is sure.

    With more, the easy texts would soon have no loss, and the few odd ones would steer alone.
    """
    rivals = max(labels - 1, 1)
    return (_BEST_LOG_ODDS + math.log(rivals)) * rivals / (rivals + 1)


def held_out_cosines(offsets: jax.Array, own: jax.Array, sums: jax.Array) -> jax.Array:
    """Of each text [S, D] with each label's sum [C, D], less its own share [S, C] of that."""
    squares, products = (offsets**2).sum(1, keepdims=True), einsum("sd,cd->sc", offsets, sums)
    lengths = (sums**2).sum(1) - 2 * own * products + own**2 * squares
    return (products - own * squares) * jax.lax.rsqrt(squares * jnp.maximum(lengths, 1e-4) + 1e-12)


@dataclasses.dataclass(frozen=True)
class TextSetup(Setup):
    multi_label: bool = False

    def loss(self, params: Params, batch: TextBatch, key: jax.Array) -> tuple[jax.Array, Tallies]:
        model, bank, labels = self.architecture, params["bank"], params["labels"]
        states = jnp.asarray(forward(model, params, batch.packed, self.depth, model.layers).states)
        owned = jax.nn.one_hot(batch.packed.segments, len(batch.texts)) * batch.pooling[..., None]
        vectors = einsum("rls,rld->sd", owned, states)
        vectors *= jax.lax.rsqrt((vectors**2).sum(1, keepdims=True) + 1e-12)
        moved = (vectors - bank[batch.texts]) * (batch.weights > 0)[:, None]
        change = jnp.zeros_like(bank).at[batch.texts].add(moved)
        bank = bank + jax.lax.psum(change, AXIS)
        centre, own = einsum("n,nd->d", labels["centring"], bank), labels["membership"][batch.texts]
        sums = einsum("nc,nd->cd", labels["membership"], bank - centre)
        logits = sharpness(len(sums)) * held_out_cosines(vectors - centre, own, sums)
        if self.multi_label:
            losses = optax.sigmoid_binary_cross_entropy(logits + labels["log_odds"], own).sum(1)
        else:
            losses = optax.softmax_cross_entropy(logits, own)
        loss = (losses * batch.weights).sum()
        return loss, Tallies({"loss": loss}, {"bank": change})


class TextBatches:
    """Plans a whole run. Only the texts that it meets are run through the frozen layers."""

    def __init__(
        self,
        runner: Runner,
        texts: Texts,
        setup: Setup,
        seed: int,
        cache: Cache | None,
        device_count: int,
    ) -> None:
        self._texts, self._device_count = texts, device_count
        self._lengths = [min(len(tokens), ROW_LENGTH) for tokens in texts.tokens]
        self._plan = list(itertools.islice(episodes(self._lengths, seed), setup.recipe.steps))
        rows = math.ceil(max(map(len, self._plan)) / device_count)
        slots, (count, labels) = (
            min(_ROWS * _SLOTS_IN_ROW, rows * ROW_LENGTH // 2),
            texts.membership.shape,
        )
        self.shape = (rows, slots, _bank_size(count), labels)  # All that the compiled step fixes
        met = sorted({n for rows in self._plan for row in rows for n in row.members})
        found = runner.activations([texts.tokens[n] for n in met], setup.depth, (), cache)
        self._states = {n: one.states[:ROW_LENGTH] for n, one in zip(met, found, strict=True)}

    def __call__(self, step: int, local_devices: Sequence[int]) -> TextBatch:
        rows = self._plan[step]
        count = sum(len(row.members) for row in rows)
        shares = [self._share(rows[one :: self._device_count], count) for one in local_devices]
        return jax.tree.map(lambda *fields: np.stack(fields), *shares)

    def _share(self, rows: Sequence[packing.Row], count: int) -> TextBatch:
        shape, slots = (self.shape[0], ROW_LENGTH), self.shape[1]
        layout = packing.lay_out(rows, self._lengths, shape)
        states = np.zeros((math.prod(shape), self._texts.vectors.shape[1]), np.float32)
        pooling = np.zeros(len(states), np.float32)
        for text, start in zip(layout.members, layout.starts, strict=True):
            places = np.s_[start : start + self._lengths[text]]
            states[places] = self._states[text]
            pooling[places] = self._texts.pooling[text][:ROW_LENGTH]
        texts, weights = np.zeros(slots, np.int32), np.zeros(slots, np.float32)
        texts[: len(layout.members)], weights[: len(layout.members)] = layout.members, 1 / count
        unread = np.zeros_like(layout.segments), np.zeros(0, np.int32)
        packed = Packed(states.reshape(*shape, -1), layout.segments, layout.positions, *unread)
        return TextBatch(packed, pooling.reshape(shape), texts, weights)


def episodes(lengths: Sequence[int], seed: int) -> Iterator[list[packing.Row]]:
    """Pass after pass over the texts, in as many as fill a step's rows, and none twice in one."""
    random, most = np.random.default_rng(seed), _ROWS * _SLOTS_IN_ROW
    waiting: list[int] = []
    while True:
        if len(waiting) < most:
            waiting = list(dict.fromkeys([*waiting, *random.permutation(len(lengths)).tolist()]))
        sizes = [lengths[n] for n in waiting[:most]]
        count = int(np.searchsorted(np.cumsum(sizes), _ROWS * ROW_LENGTH, "right"))
        while len(rows := packing.pack(sizes[:count], ROW_LENGTH)) > _ROWS:
            count -= 1
        yield [row._replace(members=[waiting[n] for n in row.members]) for row in rows]
        waiting = waiting[count:]


def text_recipe(runner: Runner, tokens: int) -> Recipe:
    """`tokens` is how many one pass over the texts trains on."""
    width = runner.architecture.width
    each = sum(leaf.size for leaf in jax.tree.leaves(runner.backbone.params[layer_name(0)]))
    wanted = math.ceil(_PASSES * tokens / (_ROWS * ROW_LENGTH))
    steps = max(_FEWEST_STEPS, min(wanted, round(_MOST_STEPS * (768 / max(width, 384)) ** 2)))
    return Recipe(
        *("nearest", steps, 0.08 / max(width, 384), 0.0, EpisodeSizes()),
        trainable_layers=max(1, min(TRAINABLE_LAYERS, _MOST_WEIGHTS // each)),
        dropout=0.0,
        annealed=True,
    )


def train_on_texts(runner: Runner, texts: Texts, seed: int, options: LoopOptions) -> Adaptation:
    recipe = text_recipe(runner, sum(min(len(tokens), ROW_LENGTH) for tokens in texts.tokens))
    setup = TextSetup(runner.architecture, recipe, Head("nearest"), texts.multi_label)
    state = initial_state(setup, runner, seed, _memory(texts))

    def batches(device_count: int) -> TextBatches:
        return TextBatches(runner, texts, setup, seed, options.shared_cache, device_count)

    trained = train_loop(setup, state, batches, seed, options)
    layers = {name: trained[name] for name in trained if name.startswith("layer_")}
    return Adaptation({}, setup.depth, as_changes(runner.backbone.params, layers), np.zeros(0))


def _bank_size(texts: int) -> int:
    """A power of two, so that a fit with a few more texts need not compile again."""
    return 1 << max(6, (texts - 1).bit_length())


def _memory(texts: Texts) -> Params:
    membership, count = texts.membership, len(texts.membership)
    sizes = membership.sum(0)
    # Each label counts alike towards the centre, unless a text may have none.
    centring = np.ones(count) if texts.multi_label else membership @ (1 / np.maximum(sizes, 1e-6))

    def padded(rows: np.ndarray) -> np.ndarray:
        spare = np.zeros((_bank_size(count) - count, *rows.shape[1:]))
        return np.concatenate([rows, spare], dtype=np.float32)

    labels = {"membership": padded(membership), "centring": padded(centring / centring.sum())}
    labels["log_odds"] = np.log((sizes + 1) / (count - sizes + 1), dtype=np.float32)
    return {"bank": padded(texts.vectors), "labels": labels}
