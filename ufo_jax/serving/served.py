"""One model as the server uses it: JSON values in, records out."""

import itertools
from collections.abc import Sequence
from typing import Any

from ufo_jax.errors import InputError, without_notices
from ufo_jax.estimator import UFOEntail
from ufo_jax.export.check import trial_item
from ufo_jax.files.records import RecordReader
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.store.questions import answer
from ufo_jax.store.tree import encoders_of
from ufo_jax.tasks import Questions

# Numbers and lengths of sequences that meet each shape of `data.packing.batches`, and then the
# short rows again, with many sequences in each.
_WARM_UP = ((1, 32), (1, 64), (1, 128), (1, 256), (1, 512), (8, 128), (4, 256), (2, 512))
_CROWDED = ((2, 16), (4, 16), (8, 16), (64, 16))
_MARKS = 2  # Around a sequence


class Served:
    def __init__(self, estimator: UFOEntail) -> None:
        self._model, self._rule = estimator._whole, estimator._rule
        self._columns = estimator._columns

    @without_notices()
    def warm_up(self) -> None:
        """Compile now what a request would wait for. It also refuses a rule that cannot act."""
        for encoder in encoders_of(self._model).values():
            if isinstance(encoder, OnnxEncoder):  # It takes any shape as it is.
                continue
            tokenizer, is_scorer = encoder.tokenizer, encoder.checkpoint.role != "sentence"
            ids = [word[0] for word in tokenizer.encode(["a", "1"])]
            for count, length in (*_WARM_UP, *_CROWDED):
                tokens = min(length, encoder.traits.max_length) - _MARKS
                # Sequences that are alike would be computed once.
                spellings = itertools.islice(itertools.product(ids, repeat=tokens), count)
                batch = list(map(tokenizer.single, spellings))
                (encoder.encode_pairs if is_scorer else encoder.token_states)(batch)
        trial = trial_item(self._model, "It is warm.", "It is so.")
        answer(self._model, [trial], self._rule)

    def describe(self) -> Json:
        task, rule = self._model.task, self._rule
        described: Json = {
            "task": task.kind,
            "labels": task.fixed_answers() and rule.labels(task),
            "other": rule.other,
            "shares": rule.shares,
            "thresholds": rule.thresholds,
            "min_confidence": rule.min_confidence,
        }
        if isinstance(task, Questions):
            described["questions"] = {
                name: {
                    "task": task.questions[name].kind,
                    "labels": own.labels(task.questions[name]),
                }
                for name, own in rule.by_question(task).items()
            }
        return described

    @without_notices()  # A notice may quote a user's text.
    def answer(self, values: Sequence[Any]) -> list[Json]:
        reader = RecordReader(self._model.task, self._columns)
        items = [
            reader.item(value)
            if isinstance(value, str | list | dict)
            else InputError("it is not a text or an object; give one of those")
            for value in values
        ]
        return answer(self._model, items, self._rule)
