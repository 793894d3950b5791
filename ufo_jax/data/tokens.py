"""Text → token ids."""

import functools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tokenizers

from ufo_jax.errors import InputError
from ufo_jax.pausing import pause

_FOREIGN_WORDS = ("который", "είναι", "लेकिन", "التي")
_AWKWARD_TEXT = "  The Café's naïve CEO paid $1,250.75 (ﬁne!)\tfor 北京 unbelievably…\n"
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokenizer:
    """A checkpoint's tokenizer. It never cuts or pads, and `</s>` in a text stays text."""

    def __init__(self, folder: Path) -> None:
        self._backend = _open(folder)
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True
        markers = self._backend.encode("").ids
        if len(markers) != 2:
            raise InputError(
                f"the tokenizer in {folder} puts no start and end marker around a text; "
                "use the checkpoint's own tokenizer"
            )
        self._start, self._end = markers
        self._between, self.typed_pairs = _pair_format(self._backend, folder)
        self.pair_markers = 2 + len(self._between)
        # A SentencePiece vocabulary holds its markers as pieces, so a text can still spell one.
        self._spelt = {
            id: [piece for letter in token.content if (piece := self._backend.token_to_id(letter))]
            for id, token in self._backend.get_added_tokens_decoder().items()
            if token.special and "unk" not in token.content.lower()
        }

    @property
    def vocabulary(self) -> int:
        return self._backend.get_vocab_size()

    @functools.cached_property
    def multilingual(self) -> bool:
        """Whether it has pieces for common words of other scripts. English models spell them."""
        return sum(map(len, self.encode(_FOREIGN_WORDS))) <= 2 * len(_FOREIGN_WORDS)

    def sample_of_vocabulary(self) -> str:
        return " ".join(str(self._backend.id_to_token(id)) for id in range(0, self.vocabulary, 97))

    def sample_of_behaviour(self) -> list[int]:
        """Ids that change with its normalisation, its splitting or its markers."""
        return list(self.pair(*self.encode([_AWKWARD_TEXT, _AWKWARD_TEXT.upper()])).tolist())

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, without start and end markers."""
        pause()
        distinct = list(dict.fromkeys(texts))
        encodings = self._backend.encode_batch_fast(
            [_LONE_SURROGATE.sub("\ufffd", text) for text in distinct], add_special_tokens=False
        )
        ids = {text: self._as_text(one.ids) for text, one in zip(distinct, encodings, strict=True)}
        return [ids[text] for text in texts]

    def _as_text(self, ids: list[int]) -> list[int]:
        if self._spelt.keys().isdisjoint(ids):
            return ids
        return [piece for id in ids for piece in self._spelt.get(id, [id])]

    def encode_with_offsets(self, text: str) -> tuple[list[int], np.ndarray]:
        """The ids, and each token's start and end in `text`."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        sizes = [len(self._as_text([id])) for id in encoding.ids]
        offsets = np.array(encoding.offsets, int).reshape(-1, 2)
        return self._as_text(encoding.ids), np.repeat(offsets, sizes, axis=0)

    def decode(self, ids: Sequence[int]) -> str:
        return self._backend.decode(ids).strip()

    def single(self, ids: Sequence[int]) -> np.ndarray:
        return np.array([self._start, *ids, self._end], np.int32)

    def pair(self, premise: Sequence[int], hypothesis: Sequence[int]) -> np.ndarray:
        ids = [self._start, *premise, *self._between, *hypothesis, self._end]
        return np.array(ids, np.int32)

    def sides(self, tokens: np.ndarray) -> np.ndarray:
        """1 for the tokens of a pair's second text and its end marker, and 0 for the others."""
        separator = self._between[0] if self._between else self._end
        second = int(np.argmax((tokens == separator) | (tokens == self._end)))
        second += max(1, len(self._between))
        return (np.arange(len(tokens)) >= second).astype(np.int32)

    def save(self, folder: Path) -> None:
        self._backend.save(str(folder / "tokenizer.json"))


def _pair_format(backend: tokenizers.Tokenizer, folder: Path) -> tuple[list[int], bool]:
    """The markers between a pair's texts, and whether the model is told which text is second."""
    pair = backend.encode("a", "a")
    first, second = (
        [n for n, one in enumerate(pair.sequence_ids) if one == text] for text in (0, 1)
    )
    if not (first and second):
        raise InputError(
            f"the tokenizer in {folder} drops text; use the checkpoint's own tokenizer"
        )
    inputs = ["token_type_ids"]
    if (settings := folder / "tokenizer_config.json").exists():
        try:
            inputs = json.loads(settings.read_bytes()).get("model_input_names", inputs)
        except ValueError as error:
            raise InputError(f"{settings} is damaged ({error}); fetch the model again") from error
    typed = pair.type_ids[second[0]] > 0 and "token_type_ids" in inputs
    return pair.ids[first[-1] + 1 : second[0]], typed


def _open(folder: Path) -> tokenizers.Tokenizer:
    if not any((folder / name).exists() for name in ("tokenizer.json", "vocab.json", "vocab.txt")):
        raise InputError(f"{folder} has no tokenizer.json; copy it there from the base model")
    try:
        if (folder / "tokenizer.json").exists():
            return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        # Only older checkpoints need transformers to convert them, and it takes seconds to import.
        os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder).backend_tokenizer
    except Exception as error:  # tokenizers raises bare Exceptions.
        raise InputError(
            f"the tokenizer in {folder} cannot be read ({error}); fetch the model again"
        ) from error
