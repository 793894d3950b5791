"""Pairs → token sequences that fit the model. A long premise is read in windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.errors import ItemError
from ufo_jax.tasks.base import Pair
from ufo_jax.text.passages import relevance, split_sentences

# Short windows, because one deciding sentence is drowned in a long one.
WINDOW_TOKENS = 96
MOST_WINDOWS = 256
SHORTEST_PREMISE = 8


class Window(NamedTuple):
    text: str
    ids: list[int]


class Reading(NamedTuple):
    """The sequences that one pair is scored on, and the passage in each."""

    passages: list[str]
    sequences: list[np.ndarray]
    truncated: bool
    sentences: Sequence[str] = ()  # Those that a search chose


def split_into_windows(tokenizer: Tokenizer, text: str, size: int) -> list[Window]:
    """Runs of whole sentences, of at most `size` tokens. A longer sentence is cut into pieces.

    A short last sentence opens the next window too, so that what refers back to it keeps sense.
    """
    sentences = split_sentences(text)
    pieces = []
    for sentence, ids in zip(
        sentences, tokenizer.encode([f" {one}" for one in sentences]), strict=True
    ):
        if len(ids) <= size:
            pieces.append(Window(sentence, ids))
            continue
        stride = size - size // 4
        cuts = (ids[start : start + size] for start in range(0, len(ids) - size // 4, stride))
        pieces += [Window(tokenizer.decode(cut), cut) for cut in cuts]
    runs: list[list[Window]] = []
    for piece in pieces:
        if runs and sum(len(one.ids) for one in runs[-1]) + len(piece.ids) <= size:
            runs[-1].append(piece)
        elif runs and len(runs[-1][-1].ids) <= min(size // 4, size - len(piece.ids)):
            runs.append([runs[-1][-1], piece])
        else:
            runs.append([piece])
    return [
        Window(" ".join(one.text for one in run), [token for one in run for token in one.ids])
        for run in runs
    ] or [Window("", [])]


def read_pairs(tokenizer: Tokenizer, pairs: Sequence[Pair], max_length: int) -> list[Reading]:
    """The hypothesis is never cut. Past `MOST_WINDOWS`, those nearest to its words are read."""
    premises = tokenizer.encode([pair.premise for pair in pairs])
    hypotheses = tokenizer.encode([pair.hypothesis for pair in pairs])
    split: dict[tuple[str, int], list[Window]] = {}
    readings = []
    for index, (pair, premise, claim) in enumerate(zip(pairs, premises, hypotheses, strict=True)):
        room = max_length - tokenizer.pair_markers - len(claim)
        if len(premise) <= room:
            windows = [Window(pair.premise, premise)]
        elif room < SHORTEST_PREMISE:
            raise ItemError(
                index,
                f"the hypothesis has {len(claim)} tokens, which leaves no room for the premise "
                f"in {max_length}; shorten it",
            )
        else:
            key = (pair.premise, min(room, WINDOW_TOKENS))
            if key not in split:
                split[key] = split_into_windows(tokenizer, *key)
            windows = split[key]
        too_many = len(windows) > MOST_WINDOWS
        if too_many:
            nearest = np.argsort(-relevance([one.text for one in windows], pair.hypothesis))
            windows = [windows[place] for place in sorted(nearest[:MOST_WINDOWS])]
        sequences = [tokenizer.pair(window.ids, claim) for window in windows]
        readings.append(Reading([one.text for one in windows], sequences, too_many or pair.partial))
    return readings


def cut_pairs(tokenizer: Tokenizer, pairs: Sequence[Pair], max_length: int) -> list[Reading]:
    """The paper's way: drop tokens from the end of the longer text until the pair fits."""
    premises = tokenizer.encode([pair.premise for pair in pairs])
    hypotheses = tokenizer.encode([pair.hypothesis for pair in pairs])
    room, readings = max_length - tokenizer.pair_markers, []
    for pair, premise, claim in zip(pairs, premises, hypotheses, strict=True):
        kept_claim = claim[: max(room // 2, room - len(premise))]
        kept = premise[: room - len(kept_claim)]
        cut = len(premise) + len(claim) > room
        passage = tokenizer.decode(kept) if cut else pair.premise
        readings.append(Reading([passage], [tokenizer.pair(kept, kept_claim)], cut or pair.partial))
    return readings


def deciding_window(reading: Reading, hypothesis: str, entailment: np.ndarray) -> int:
    """The window that entails best; if none entails, the one nearest to the hypothesis's words.

    Unrelated windows often look like contradictions, so that score cannot choose among them.
    """
    if len(entailment) == 1 or entailment.max() > 0.5:
        return int(entailment.argmax())
    return int(np.lexsort((entailment, relevance(reading.passages, hypothesis)))[-1])
