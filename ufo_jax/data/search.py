"""A claim about a document → a pair whose premise is the sentences that bear on it."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.data.windows import Reading, read_pairs
from ufo_jax.tasks.base import Claim, Pair
from ufo_jax.text.evidence import Document, Embed, pieces_of
from ufo_jax.text.passages import relevance

# Past about 80,000 words, only the sentences nearest to a claim's words are embedded.
MOST_SEARCHED = 4000
_NEAREST = 256
_DOCUMENTS_KEPT = 32


class Searcher:
    """Keeps the latest documents, so that each is embedded once for all its claims."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._prepared = functools.lru_cache(_DOCUMENTS_KEPT)(self._prepare)

    def _prepare(self, text: str) -> Document | list[str]:
        sentences = pieces_of(text)
        return Document(sentences, self._embed) if len(sentences) <= MOST_SEARCHED else sentences

    def find(self, claims: Sequence[Claim]) -> list[tuple[list[str], bool]]:
        """Each claim's sentences, and whether any of its document went unsearched."""
        found = []
        for claim, vector in zip(claims, self._embed([c.hypothesis for c in claims]), strict=True):
            document = prepared = self._prepared(claim.document)
            if not isinstance(document, Document):
                nearest = np.argsort(-relevance(document, claim.hypothesis), kind="stable")
                document = Document([document[n] for n in sorted(nearest[:_NEAREST])], self._embed)
            sentences = document.evidence(claim.hypothesis, vector, claim.sentences)
            found.append((sentences, document is not prepared))
        return found


def read_claims(
    tokenizer: Tokenizer,
    pairs: Sequence[Pair],
    max_length: int,
    search_above: int,
    searcher: Callable[[], Searcher | None],
) -> list[Reading]:
    """Like `read_pairs`, after a search. `searcher` is called only if some pair needs one."""

    def is_too_long(pair: Pair) -> bool:
        premise, hypothesis = tokenizer.encode(pair[:2])
        return len(premise) + len(hypothesis) + tokenizer.pair_markers > search_above

    claims = {
        index: pair
        for index, pair in enumerate(pairs)
        if isinstance(pair, Claim) and (pair.sentences or is_too_long(pair))
    }
    narrowed, cited = list(pairs), dict[int, list[str]]()
    if claims and (search := searcher()):
        results = search.find(list(claims.values()))
        for (index, claim), (sentences, in_part) in zip(claims.items(), results, strict=True):
            narrowed[index] = Pair(" ".join(sentences), claim.hypothesis, claim.partial or in_part)
            cited[index] = sentences
    readings = read_pairs(tokenizer, narrowed, max_length)
    return [one._replace(sentences=cited.get(index, ())) for index, one in enumerate(readings)]
