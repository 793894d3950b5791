"""Find the few sentences of a document that bear on a claim, by meaning and by rare words.

Axes: S sentences, D the encoder's width.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.text.passages import split_sentences, stems

Embed = Callable[[Sequence[str]], np.ndarray]  # Texts → unit vectors [texts, D]

# Chosen on the tuning half of benchmarks/documents.py, and on examples/report. A sentence's
# bearing is its cosine with the claim plus two terms from 0 to 1, with these weights.
_WORDS_WEIGHT = 0.35
_LINK_WEIGHT = 0.1
_MEANING_SPENT = 0.5  # Of what a chosen sentence shares with the claim.
# An entailment model finds contradictions in unrelated text, so a weak sentence does harm.
_LEAST_BEARING = 0.35
MOST_SENTENCES = 4
_LONGEST = 600  # Characters. A transcript may have no full stop at all.


def pieces_of(text: str) -> list[str]:
    """The sentences, with any very long one cut into even parts."""
    pieces = []
    for sentence in split_sentences(text):
        width = len(sentence) // (1 + len(sentence) // _LONGEST) + 20
        pieces += re.findall(rf"\S.{{0,{width}}}(?<=\S)(?!\S)|\S{{1,{width}}}", sentence, re.DOTALL)
    return pieces


class Document:
    """Prepared once, for any number of claims."""

    def __init__(self, sentences: Sequence[str], embed: Embed) -> None:
        self.sentences = sentences
        self._vectors = embed(sentences)
        self._stems = [stems(sentence) for sentence in sentences]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, found in enumerate(self._stems):
            for stem in found:
                self._holders[stem].append(index)

    def evidence(self, claim: str, vector: np.ndarray, count: int | None = None) -> list[str]:
        """`count` sentences in the document's order; None takes as many as bear on the claim.

        Each is chosen for the part of the claim that the earlier ones leave open. That brings in
        the second of two distant facts, where a plain ranking would repeat the first.
        """
        words = stems(claim)
        total = sum(map(self._rarity, sorted(words))) or 1.0
        wanted, link = set(words), np.zeros(len(self.sentences))
        free = np.ones(len(self.sentences), bool)
        chosen: list[int] = []
        while free.any() and len(chosen) < (count or MOST_SENTENCES):
            shared = self._overlap(wanted, np.add) / total
            bearing = self._vectors @ vector + _WORDS_WEIGHT * shared + _LINK_WEIGHT * link
            best = int(np.where(free, bearing, -np.inf).argmax())
            if chosen and count is None and bearing[best] < _LEAST_BEARING:
                break
            chosen.append(best)
            free &= [sentence != self.sentences[best] for sentence in self.sentences]
            wanted -= self._stems[best]
            vector = vector - _MEANING_SPENT * (vector @ self._vectors[best]) * self._vectors[best]
            link = np.maximum(link, self._links(best, words))
        return [self.sentences[index] for index in sorted(chosen)]

    def _links(self, index: int, claimed: set[str]) -> np.ndarray:
        """[S]: 1 for a neighbour, or where a word occurs that only those two sentences hold."""
        rarest = np.log(max(len(self.sentences) + 1, 3) / 2)
        links = self._overlap(self._stems[index] - claimed, np.maximum) / rarest
        links[max(0, index - 1) : index + 3] = (
            1  # Pronouns point back, so more follow than precede.
        )
        return links

    def _overlap(self, words: set[str], combine: np.ufunc) -> np.ndarray:
        """[S]: the combined rarity of those of `words` that each sentence holds."""
        scores = np.zeros(len(self.sentences))
        for stem in sorted(words & self._holders.keys()):
            holders = self._holders[stem]
            scores[holders] = combine(scores[holders], self._rarity(stem))
        return scores

    def _rarity(self, stem: str) -> float:
        return float(np.log((len(self.sentences) + 1) / (len(self._holders.get(stem, ())) or 1)))
