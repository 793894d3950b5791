"""Text → token ids."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tokenizers

from ufo_jax.errors import InputError

_FOREIGN_WORDS = ("который", "είναι", "लेकिन", "التي")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokenizer:
    """A checkpoint's tokenizer. It never cuts or pads, and `</s>` in a text stays text."""

    def __init__(self, folder: Path, separators: int) -> None:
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
        self._between = [self._end] * separators
        self.pair_markers = 2 + separators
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

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, without start and end markers."""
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
        return encoding.ids, np.array(encoding.offsets)

    def decode(self, ids: Sequence[int]) -> str:
        return self._backend.decode(ids).strip()

    def single(self, ids: Sequence[int]) -> np.ndarray:
        return np.array([self._start, *ids, self._end], np.int32)

    def pair(self, premise: Sequence[int], hypothesis: Sequence[int]) -> np.ndarray:
        ids = [self._start, *premise, *self._between, *hypothesis, self._end]
        return np.array(ids, np.int32)

    def sides(self, tokens: np.ndarray) -> np.ndarray:
        """1 for the tokens of a pair's second text and its end marker, and 0 for the others."""
        second = int(np.argmax(tokens == self._end)) + len(self._between)
        return (np.arange(len(tokens)) >= second).astype(np.int32)

    def markers(self) -> dict[str, object]:
        """What a program needs beside the saved file to make the same ids."""
        ends = {"start": self._start, "between": self._between, "end": self._end}
        return ends | {"spelt": self._spelt}

    def save(self, folder: Path) -> None:
        self._backend.save(str(folder / "tokenizer.json"))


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
