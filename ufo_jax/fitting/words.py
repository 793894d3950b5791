"""Which words decided a classification: those without which its lead shrinks most."""

import numpy as np
import regex

from ufo_jax.predictors.base import Json, Judgement, Predictor, Query
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.tasks.base import Pair, Task

_WORD = regex.compile(r"\w+(?:['’-]\w+)*")  # Unlike re's, this \w takes in vowel marks.
_MOST_PHRASES = 12  # Each costs a prediction. In a longer text, neighbouring words go together.
_SHOWN = 5


def deciding_words(
    task: Task, predictor: Predictor, query: Query, judgement: Judgement
) -> list[Json]:
    """`weight` is the lead, in log-odds, that the likeliest label loses without `words`."""
    rivals = np.argsort(-judgement.logits, kind="stable")[: 1 if task.multi_label else 2].tolist()
    if isinstance(predictor, BlendPredictor):
        predictor = predictor.asking(rivals)
    passages = dict(zip(judgement.asked, judgement.scores, strict=True))
    text = passages[rivals[0]].passage if rivals[0] in passages else query.pairs[0].premise
    words = [found.span() for found in _WORD.finditer(text)]
    if not words:
        return []
    phrases = np.array_split(np.array(words), min(len(words), _MOST_PHRASES))
    spans = [(phrase[0, 0], phrase[-1, 1]) for phrase in phrases]
    texts = [text, *(f"{text[:start].rstrip()}{text[end:]}".strip() or "." for start, end in spans)]
    queries = [
        Query(query.item, [Pair(one, pair.hypothesis) for pair in query.pairs]) for one in texts
    ]
    whole, *leads = (
        one.logits[rivals[0]] - one.logits[rivals[1:]].sum() if isinstance(one, Judgement) else 0
        for one in predictor.judge(task, queries)
    )
    return [
        {"words": text[slice(*spans[n])], "weight": float(whole - leads[n])}
        for n in np.argsort(leads, kind="stable")[:_SHOWN]
        if leads[n] < whole
    ]
