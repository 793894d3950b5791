"""A judgement → the record that `predict` prints, and the reasons behind it."""

import functools
from typing import Any

import numpy as np

from ufo_jax.solving.solver import Judgement, Solver
from ufo_jax.solving.text_prototypes import unit
from ufo_jax.tasks.base import NLI_CLASSES, Pair
from ufo_jax.tasks.items import plain

_NEAREST = 3


def record(solver: Solver, judgement: Judgement, min_confidence: float) -> dict[str, Any]:
    """With several labels a text, the confidence is that of the whole set being right."""
    probabilities = solver.probabilities(judgement)
    scores: dict[Any, float] = {}
    for answer, probability in zip(judgement.answers, probabilities.tolist(), strict=True):
        scores[plain(answer)] = scores.get(plain(answer), 0.0) + probability
    label: Any
    if solver.multi_label:
        label = [answer for answer, probability in scores.items() if probability > 0.5]
        confidence = float(np.maximum(probabilities, 1 - probabilities).prod())
    else:
        label = plain(judgement.answers[int(probabilities.argmax())])
        confidence = scores[label]
    return {
        "label": label if confidence >= min_confidence else None,
        "confidence": confidence,
        "scores": scores,
        "truncated": judgement.truncated,
    }


class Explainer:
    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    @functools.cached_property
    def _example_vectors(self) -> np.ndarray:
        solver = self._solver
        if solver.blend:
            embeddings = solver.blend.encoder.embed([one.premise for one in solver.memory])
            return np.array([embedding.vector for embedding in embeddings])
        scores = solver.scorer.score([Pair(one.premise, one.hypothesis) for one in solver.memory])
        return unit(np.array([score.features for score in scores]))

    def __call__(self, judgement: Judgement) -> dict[str, Any]:
        """`gate` is λ for the winning pair: the share of the source's prototypes in its score."""
        explanation: dict[str, Any] = {
            "hypotheses": [
                {
                    "hypothesis": pair.hypothesis,
                    "passage": score.passage,
                    **dict(zip(NLI_CLASSES, np.exp(score.log_probs).tolist(), strict=True)),
                }
                for pair, score in zip(judgement.pairs, judgement.scores, strict=True)
            ],
            "passage": None,
            "nearest_examples": [],
            "gate": None,
        }
        vector = judgement.embedding and judgement.embedding.vector
        if judgement.scores:
            winner = judgement.scores[self._winning_pair(judgement)]
            explanation["passage"] = winner.passage
            adaptation = self._solver.scorer.adaptation
            if adaptation and adaptation.head.has_block:
                explanation["gate"] = {"source": winner.lean, "target": 1 - winner.lean}
            vector = unit(winner.features) if vector is None else vector
        if self._solver.memory:
            explanation["nearest_examples"] = self._nearest(np.asarray(vector))
        return explanation

    @staticmethod
    def _winning_pair(judgement: Judgement) -> int:
        best = int(judgement.logits.argmax())
        if best in judgement.asked:
            return list(judgement.asked).index(best)
        return int(judgement.log_probs[:, 0].argmax())

    def _nearest(self, vector: np.ndarray) -> list[dict[str, Any]]:
        similarity = self._example_vectors @ vector
        return [
            {**self._solver.memory[index]._asdict(), "similarity": float(similarity[index])}
            for index in np.argsort(-similarity, kind="stable")[:_NEAREST]
        ]
