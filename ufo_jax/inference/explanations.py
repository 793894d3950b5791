"""Why a model gave its answer: the hypotheses, the passage, the words and the nearest examples."""

import dataclasses
import weakref

import numpy as np
import regex

from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.scorer import PairScore
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import NLI_CLASSES, NOT_ENTAILMENT, Pair

_WORD = regex.compile(r"\w+(?:['’-]\w+)*")  # Unlike re's, this \w takes in vowel marks.
_MOST_PHRASES = 12  # Each costs a prediction. In a longer text, neighbouring words go together.
_WORDS_SHOWN = 5
_NEAREST = 3
_COMPARED = 512  # The most examples that an item is compared with.
_samples: weakref.WeakKeyDictionary[FittedModel, FittedModel] = weakref.WeakKeyDictionary()


def explain(model: FittedModel, prediction: Prediction) -> Json:
    if model.shortlist and not prediction.features.scores:
        # The answer did not need entailment, but its opinion is part of the evidence.
        (asked,) = _asking(model, model.shortlist.worded).predict_batch([prediction.features])
        if isinstance(asked, Prediction):
            prediction = asked._replace(logits=prediction.logits)
    features, winner = prediction.features, _winner(prediction)
    is_classification = isinstance(model.task, Classification)
    return {
        "hypotheses": [
            {"hypothesis": features.pairs[n].hypothesis, **_cited(one), **_by_class(model, one)}
            for n, one in zip(features.asked, features.scores, strict=True)
        ],
        **(_cited(winner) if winner else {"passage": None}),
        "gate": _gate(model, prediction, winner) if winner else None,
        **({"words": deciding_words(model, prediction)} if is_classification else {}),
        "nearest_examples": _nearest_examples(model, features, winner),
    }


def deciding_words(model: FittedModel, prediction: Prediction) -> list[Json]:
    """`weight` is the lead, in log-odds, that the likeliest label loses without `words`."""
    features, count = prediction.features, 1 if model.task.multi_label else 2
    rivals = np.argsort(-prediction.logits, kind="stable")[:count].tolist()
    passages = dict(zip(features.asked, features.scores, strict=True))
    text = passages[rivals[0]].passage if rivals[0] in passages else features.pairs[0].premise
    words = [found.span() for found in _WORD.finditer(text)]
    if not words:
        return []
    phrases = np.array_split(np.array(words), min(len(words), _MOST_PHRASES))
    spans = [(phrase[0, 0], phrase[-1, 1]) for phrase in phrases]
    texts = [text, *(f"{text[:start].rstrip()}{text[end:]}".strip() or "." for start, end in spans)]
    batch = [
        Features(features.item, features.answers, [Pair(one, pair[1]) for pair in features.pairs])
        for one in texts
    ]
    whole, *leads = (
        one.logits[rivals[0]] - one.logits[rivals[1:]].sum() if isinstance(one, Prediction) else 0
        for one in _asking(model, np.array(rivals)).predict_batch(batch)
    )
    return [
        {"words": text[slice(*spans[n])], "weight": float(whole - leads[n])}
        for n in np.argsort(leads, kind="stable")[:_WORDS_SHOWN]
        if leads[n] < whole
    ]


def _asking(model: FittedModel, labels: np.ndarray) -> FittedModel:
    """A copy that puts only these labels to entailment, however clear the text."""
    if not model.shortlist:
        return model
    worded = np.intersect1d(model.shortlist.worded, labels)
    shortlist = model.shortlist._replace(worded=worded, widest_gap=None)
    if shortlist.cut is not None:
        shortlist = shortlist._replace(cut=np.inf)
    return dataclasses.replace(model, shortlist=shortlist)


def _winner(prediction: Prediction) -> PairScore | None:
    features, best = prediction.features, int(prediction.logits.argmax())
    if best in features.asked:
        return features.scores[list(features.asked).index(best)]
    return features.scores[int(features.log_probs[:, 0].argmax())] if features.scores else None


def _cited(score: PairScore) -> Json:
    sought = {"sentences": list(score.sentences)} if score.sentences else {}
    return {"passage": score.passage, **sought}


def _by_class(model: FittedModel, score: PairScore) -> dict[str, float]:
    probabilities = np.exp(score.log_probs).tolist()
    if model.scorer and model.scorer.encoder.traits.two_way:
        return {NLI_CLASSES[0]: probabilities[0], NOT_ENTAILMENT: 1 - probabilities[0]}
    return dict(zip(NLI_CLASSES, probabilities, strict=True))


def _gate(model: FittedModel, prediction: Prediction, winner: PairScore) -> Json | None:
    """The block's λ; with no block, entailment's share of what sets the answers apart."""
    share = winner.gate
    if np.isnan(share):
        if not model.fitted or len(model.terms) == 1:
            return None
        size = np.linalg.norm if model.task.multi_label else np.std
        own = model.weights[ENTAILMENT] * prediction.terms[ENTAILMENT]
        share = float(size(own) / max(size(own) + size(prediction.logits - own), 1e-12))
    return {"source": share, "target": 1 - share}


def _nearest_examples(
    model: FittedModel, features: Features, winner: PairScore | None
) -> list[Json]:
    if not model.examples:
        return []
    if len(model.examples) > _COMPARED:
        some = model.examples[:: 1 + len(model.examples) // _COMPARED]
        model = _samples.setdefault(model, dataclasses.replace(model, examples=some))
    if features.embedding:
        similarity = model.example_vectors @ features.embedding.vector
    else:
        assert winner
        similarity = model.example_vectors @ unit(winner.features)
    return [
        dict(zip(("premise", "hypothesis", "label"), model.examples[n], strict=False))
        | {"similarity": float(similarity[n])}
        for n in np.argsort(-similarity, kind="stable")[:_NEAREST]
    ]
