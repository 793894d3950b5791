"""Words' tag logits → the probability of each span, among the orders of tags that are possible.

Tag 0 is outside, 1 + c begins a span of label c, and 1 + C + c goes on with one.
A further logit, 1 + 2C + c, counts where such a span ends with the word.
Axes: W words, C labels.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.arithmetic import probabilities

_LEAST_PROBABILITY = 0.02
# A span adds to the expected F1 if its chance is above half of that F1, so the line is low.
WORTH_ANSWERING = 0.2
_DOUBT = 1.0  # In log-odds: about as far as entailment can move a candidate.


class Candidate(NamedTuple):
    """The words `first` to `stop`, and the place of a label."""

    first: int
    stop: int
    label: int
    probability: float


class Lattice(NamedTuple):
    """The forward-backward algorithm's sums, scaled so that their products are probabilities."""

    log_sums: np.ndarray  # [W]. A text's add up to the log of the weight of all possible orders.
    outside: np.ndarray  # [W], the weight of each tag
    begins: np.ndarray  # [W, C]
    goes_on: np.ndarray  # [W, C]
    ends: np.ndarray  # [W, C]
    before: np.ndarray  # [W, C], of the earlier words, if they end in an open span of that label
    closed: np.ndarray  # [W], of the later words, if no span goes on past this one
    open: np.ndarray  # [W, C], of the later words, if that label's span may end here or go on

    @classmethod
    def of(cls, logits: np.ndarray, lengths: Sequence[int]) -> "Lattice":
        """`logits` [W, 1 + 3C] are those of several texts, end to end, with these `lengths`."""
        sizes, labels = np.array(lengths), logits.shape[1] // 3
        firsts = np.cumsum(sizes) - sizes
        steps = [firsts[sizes > n] + n for n in range(sizes.max())]  # All texts advance together.
        tags, ends = np.split(logits.astype(float), [1 + 2 * labels], axis=1)
        top = tags.max(1)
        tags, ends = np.exp(tags - top[:, None]) + 1e-100, np.exp(ends)
        outside, begins, goes_on = tags[:, 0], tags[:, 1 : 1 + labels], tags[:, 1 + labels :]
        before, within, sums = np.zeros_like(begins), np.zeros_like(begins), np.ones(len(tags))
        for n, at in enumerate(steps):
            before[at] = within[at - 1] if n else 0
            inside = begins[at] + goes_on[at] * before[at]
            sums[at] = outside[at] + (inside * ends[at]).sum(1)
            within[at] = inside / sums[at, None]
        tags /= sums[:, None]
        closed, open_ = np.ones(len(tags)), ends.copy()
        for at in steps[:0:-1]:
            closed[at - 1] = outside[at] * closed[at] + (begins[at] * open_[at]).sum(1)
            open_[at - 1] = ends[at - 1] * closed[at - 1, None] + goes_on[at] * open_[at]
        return cls(np.log(sums) + top, outside, begins, goes_on, ends, before, closed, open_)

    def part(self, words: slice) -> "Lattice":
        """That of one of the texts."""
        return Lattice(*(field[words] for field in self))

    @property
    def tags(self) -> np.ndarray:
        """[W, 1 + 3C], each word's probability of each tag, and of ending a span."""
        begun, continued = self.begins, self.before * self.goes_on
        ending = (begun + continued) * self.ends * self.closed[:, None]
        parts = self.outside * self.closed, begun * self.open, continued * self.open, ending
        return np.column_stack(parts)

    @property
    def inside(self) -> np.ndarray:
        """[W, C], each word's probability of being in a span of each label."""
        return (self.begins + self.before * self.goes_on) * self.open


def candidates(lattice: Lattice, cuts: np.ndarray | bool = False) -> list[Candidate]:
    """The spans of one text that are at all likely.

    Where `cuts` [W, C] is true, a span of that label counts as two, with the word in the second.
    """
    cuts, found = np.broadcast_to(cuts, lattice.begins.shape), []
    begins = lattice.begins + cuts * lattice.before * lattice.goes_on
    goes_on, ending = lattice.goes_on * ~cuts, lattice.ends * lattice.closed[:, None]
    closed = np.where(np.roll(cuts, -1, axis=0), lattice.open, ending)
    for first, label in np.argwhere(begins * lattice.open >= _LEAST_PROBABILITY).tolist():
        weight = begins[first, label]
        for last in range(first, len(begins)):
            weight *= goes_on[last, label] if last > first else 1
            if weight * lattice.open[last, label] < _LEAST_PROBABILITY:
                break
            if (probability := weight * closed[last, label]) >= _LEAST_PROBABILITY:
                found.append(Candidate(first, last + 1, label, min(1.0, float(probability))))
    return found


def decode(found: Iterable[Candidate], least: float = WORTH_ANSWERING) -> list[Candidate]:
    """The spans to answer, in the order of the text. Of two that share a word, the likelier."""
    taken: set[int] = set()
    kept = []
    for one in sorted(found, key=lambda one: -one.probability):
        words = range(one.first, one.stop)
        if one.probability >= least and taken.isdisjoint(words):
            taken.update(words)
            kept.append(one)
    return sorted(kept)


def doubtful(found: Sequence[Candidate]) -> list[Candidate]:
    """Those that nearly tie with their best rival for a word, or with no answer; closest first."""
    claimants = defaultdict(list)
    for one in found:
        for word in range(one.first, one.stop):
            claimants[word].append(one)
    margins = []
    for one in found:
        rivals = (other for word in range(one.first, one.stop) for other in claimants[word])
        best = max([WORTH_ANSWERING, *(other.probability for other in rivals if other != one)])
        margins.append((float(abs(log_odds(one.probability) - log_odds(best))), one))
    return [one for margin, one in sorted(margins) if margin < _DOUBT]


def moved(found: Iterable[Candidate], shifts: Mapping[Candidate, float]) -> list[Candidate]:
    """The candidates, with `shifts` added to the log-odds of some."""

    def move(one: Candidate) -> Candidate:
        odds = log_odds(one.probability) + shifts[one]
        return one._replace(probability=float(probabilities(odds, True)))

    return [move(one) if one in shifts else one for one in found]


def log_odds(chances: np.ndarray | float) -> np.ndarray:
    clipped = np.clip(chances, 1e-4, 1 - 1e-4)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))
