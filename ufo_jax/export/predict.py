"""Answers with an exported ufo-jax model: python predict.py < rows.jsonl

Each line is a JSON object with "text", or with "premise" and "hypothesis". In a program, call
`Model(folder).predict(items)`. It needs onnxruntime, tokenizers and numpy, and never ufo-jax.

Axes: N sequences, P pairs of one item, A answers, D model width.
"""

import itertools
import json
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

Json = dict[str, Any]
BATCH_TOKENS = 256
CHUNK_ROWS = 256
DECIMALS = 6
UNSEEN = {0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0: None}


class Unanswered(ValueError):
    """Why one item has no answer."""


def too_long(tokens: int, room: int) -> Unanswered:
    return Unanswered(
        f"it has {tokens} tokens, and an exported model reads {room} at most; shorten it, or give "
        "it to `ufo-jax predict`, which reads a long text in parts"
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def log_odds(log_probs: np.ndarray) -> np.ndarray:
    return log_probs[:, 0] - np.logaddexp(log_probs[:, 1], log_probs[:, 2])


def open_graph(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


class Transformer:
    """A tokenizer and its graph."""

    def __init__(self, folder: Path, settings: Json) -> None:
        self.settings = settings
        self.graph = open_graph(folder / "model.onnx")
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # "</s>" in a text is text.

    def ids(self, text: str) -> list[int]:
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
        ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        return [piece for id in ids for piece in self.settings["spelt"].get(str(id), [id])]

    def run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[list[int], Json]]:
        """Each batch's members and outputs. The graph can pack rows, but sorting is simpler."""
        names = [output.name for output in self.graph.get_outputs()]
        waiting = sorted(range(len(sequences)), key=lambda index: -len(sequences[index]))
        while waiting:
            length = len(sequences[waiting[0]])
            count = max(1, BATCH_TOKENS // length)
            members, waiting = waiting[:count], waiting[count:]
            tokens, segments, sides = np.zeros((3, len(members), length), np.int32)
            for row, ids in enumerate(sequences[member] for member in members):
                tokens[row, : len(ids)] = ids
                segments[row] = np.where(np.arange(length) < len(ids), row, -1)
                sides[row, ids.index(self.settings["end"]) + len(self.settings["between"]) :] = 1
            inputs = {
                "tokens": tokens,
                "segments": segments,
                "positions": np.tile(np.arange(length, dtype=np.int32), (len(members), 1)),
                "sides": sides,
                "starts": np.arange(len(members), dtype=np.int32) * length,
            }
            yield members, dict(zip(names, self.graph.run(names, inputs), strict=True))


class PairReader(Transformer):
    """Pairs → log-probabilities of entailment, neutral and contradiction, and mean states."""

    def __init__(self, folder: Path, settings: Json) -> None:
        super().__init__(folder, settings)
        self.head = open_graph(folder / "head.onnx") if settings["has_head"] else None

    def sequence(self, premise: str, hypothesis: str) -> list[int]:
        own = self.settings
        ids = [own["start"], *self.ids(premise), *own["between"], *self.ids(hypothesis), own["end"]]
        if len(ids) > own["max_length"]:
            raise too_long(len(ids), own["max_length"])
        return ids

    def read(self, sequences: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray]:
        logits, means = np.zeros((len(sequences), 3)), dict[int, np.ndarray]()
        for members, found in self.run(sequences):
            logits[members] = self.head.run(None, found)[0] if self.head else found["logits"]
            means.update(zip(members, found["means"], strict=True))
        logits[:, 0] += self.settings["offset"]
        return log_softmax(logits), np.array([means[index] for index in range(len(means))])


class TextReader(Transformer):
    """Texts → unit vectors."""

    def sequence(self, text: str) -> list[int]:
        own = self.settings
        text = text.lower() if own["lower_case"] else text
        ids = own["ids"] + self.ids(text) if own["prefix_apart"] else self.ids(own["words"] + text)
        if len(ids) > len(own["ids"]) + own["room"]:
            raise too_long(len(ids) - len(own["ids"]), own["room"])
        return [own["start"], *ids, own["end"]]

    def read(self, sequences: Sequence[list[int]], arrays: Json) -> list[np.ndarray]:
        vectors = {}
        for members, found in self.run(sequences):
            for member, states in zip(members, found["states"], strict=True):
                pooled = states[self.settings["unpooled"] : len(sequences[member])]
                vectors[member] = self.pool(pooled, arrays)
        return [vectors[index] for index in range(len(vectors))]

    def pool(self, states: np.ndarray, arrays: Json) -> np.ndarray:
        ways = {"cls": states[0], "max": states.max(0), "mean": states.mean(0)}
        ways["mean_sqrt_len_tokens"] = states.sum(0) / len(states) ** 0.5
        vector = np.concatenate([ways[way] for way in self.settings["pooling"]])
        for n, module in enumerate(self.settings["modules"]):
            if module == "Normalize":
                vector = unit(vector)
            else:
                vector = arrays[f"dense.{n}.weight"] @ vector + arrays[f"dense.{n}.bias"]
                vector = np.tanh(vector) if module == "Tanh" else vector
        return unit(vector)


class Model:
    """Safe to call from several threads."""

    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        folder = Path(folder)
        self.settings = own = json.loads((folder / "model.json").read_bytes())
        with np.load(folder / "arrays.npz") as arrays:
            self.arrays = dict(arrays)
        if "entailment" in own:
            self.pairs = PairReader(folder / "entailment", own["entailment"])
        if "encoder" in own:
            self.texts = TextReader(folder / "encoder", own["encoder"])

    def predict(self, items: Sequence[Json]) -> list[Json]:
        """For each item "label", "confidence" and "scores"; one with no answer has a "notice"."""
        notices: dict[int, str] = {}
        usable = {}
        for index, item in enumerate(items):
            try:
                usable[index] = {name: text_of(item, name) for name in self.settings["fields"]}
            except Unanswered as error:
                notices[index] = str(error)
        by_text = "encoder" in self.settings
        logits = (self.by_similarity if by_text else self.by_entailment)(usable, notices)
        return [
            unanswered(notices[index]) if index in notices else self.record(logits[index])
            for index in range(len(items))
        ]

    def record(self, logits: np.ndarray) -> Json:
        labels, label = self.settings["labels"], None
        if self.settings["multi_label"]:
            scores = np.exp(-np.logaddexp(0, -logits))
            label = [one for one, score in zip(labels, scores, strict=True) if score > 0.5]
            confidence = np.maximum(scores, 1 - scores).prod()
        else:
            scores = np.exp(log_softmax(logits))
            label, confidence = labels[scores.argmax()], scores.max()
        named = dict(zip(labels, scores.tolist(), strict=True))
        record = {"label": label, "confidence": float(confidence), "scores": named}
        if values := self.settings.get("values"):
            record["expected_value"] = float(scores @ values)
        return record

    def pairs_of(self, item: Json, labels: Sequence[int] | None) -> list[tuple[str, str]]:
        if "hypotheses" not in self.settings:
            pair = item["premise"], item["hypothesis"]
            return sorted([pair, pair[::-1]]) if self.settings["symmetric"] else [pair]
        every = self.settings["hypotheses"]  # In pieces, of which every second names a field.
        return [
            (item["text"], "".join(item[one] if n % 2 else one for n, one in enumerate(pieces)))
            for pieces in (every if labels is None else [every[label] for label in labels])
        ]

    def ask(
        self, items: dict[int, Json], labels: dict[int, Any], notices: dict[int, str]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each item's index, its pairs' log-probabilities [P, 3] and their mean states."""
        sequences: list[list[int]] = []
        spans = {}
        for index, asked in labels.items():
            try:
                new = [self.pairs.sequence(*pair) for pair in self.pairs_of(items[index], asked)]
                spans[index] = slice(len(sequences), len(sequences) + len(new))
                sequences += new
            except Unanswered as error:
                notices[index] = str(error)
        log_probs, means = self.pairs.read(sequences)
        return ((index, log_probs[span], means[span]) for index, span in spans.items())

    def by_entailment(self, items: dict[int, Json], notices: dict[int, str]) -> dict[int, Any]:
        own, logits = self.settings, {}
        for index, log_probs, means in self.ask(items, dict.fromkeys(items), notices):
            if "hypotheses" in own:
                scores = log_odds(log_probs)
            elif own["by_examples_alone"]:
                scores = np.zeros(len(own["labels"]))
            elif len(own["labels"]) == 2:
                scores = np.array([log_probs[:, 0], np.logaddexp(*log_probs[:, 1:].T)]).mean(1)
            else:
                scores = log_probs.mean(0)
            logits[index] = own["scale"] * scores + self.probe(means)
        return logits

    def probe(self, means: np.ndarray) -> np.ndarray | float:
        """What the examples add to each answer's logit: a linear function of the mean states."""
        if "probe.own" not in self.arrays:
            return 0.0
        names = ("centre", "spread", "support", "shared", "own")
        centre, spread, support, shared, own = (self.arrays[f"probe.{name}"] for name in names)
        scaled = (np.concatenate([means, means.mean(0, keepdims=True)]) - centre) / spread
        scaled /= np.sqrt(centre[..., 0].size * (scaled**2).sum(-1, keepdims=True) + 1e-2)
        vectors = np.column_stack([scaled.reshape(len(scaled), -1), np.ones(len(scaled))])
        return support @ (vectors[:-1] @ shared) + own @ vectors[-1]

    def by_similarity(self, items: dict[int, Json], notices: dict[int, str]) -> dict[int, Any]:
        own, arrays, sequences = self.settings, self.arrays, {}
        for index, item in items.items():
            try:
                sequences[index] = self.texts.sequence(item["text"])
            except Unanswered as error:
                notices[index] = str(error)
        vectors = self.texts.read(list(sequences.values()), arrays)
        similarity = {
            index: arrays["directions"] @ unit(vector - arrays["centre"])
            for index, vector in zip(sequences, vectors, strict=True)
        }
        scale, offset = own["scaling"]["scale"], own["scaling"]["offset"]
        logits = {i: scale * one + offset + arrays["log_prior"] for i, one in similarity.items()}
        if "blend" in own:
            unsettled = (i for i in logits if not self.is_settled(similarity[i], logits[i]))
            asked = {index: self.shortlist(similarity[index]) for index in unsettled}
            for index, log_probs, _ in self.ask(items, asked, notices):
                logits[index] = self.blend(similarity[index], asked[index], log_odds(log_probs))
        return logits

    def is_settled(self, similarity: np.ndarray, alone: np.ndarray) -> bool:
        """Whether entailment could not change the label."""
        own = self.settings["blend"]
        if not own["reach"]:
            return False
        logits = own["similarity"] * similarity + self.arrays["log_prior"]
        second, first = np.sort(logits)[-2:]
        clear = first - second > own["entailment"] * own["reach"]
        return bool(clear and logits.argmax() == alone.argmax())

    def shortlist(self, similarity: np.ndarray) -> np.ndarray:
        worded, most = self.arrays["worded"], self.settings["blend"]["shortlist"]
        return np.sort(worded[np.argsort(-similarity[worded], kind="stable")[:most]])

    def blend(self, similarity: np.ndarray, asked: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """A label that was not asked takes the lowest log-odds; one with no wording, the mean."""
        own, every = self.settings["blend"], np.zeros(len(similarity))
        if len(asked):
            odds = self.settings["scale"] * odds
            odds = np.maximum(odds, odds.max() - (own["reach"] or np.inf))
            several = self.settings["multi_label"]
            every[:] = 0.0 if several else odds.mean()
            every[self.arrays["worded"]] = min(odds.min(), own["unlisted"] if several else np.inf)
            every[asked] = odds
        logits = own["entailment"] * every + own["similarity"] * similarity + own["offset"]
        logits[own["unbounded"]] = every[own["unbounded"]]
        return logits + self.arrays["log_prior"]


def unanswered(notice: str) -> Json:
    return {"label": None, "confidence": None, "scores": {}, "notice": notice}


def text_of(item: Json, name: str) -> str:
    if not isinstance(item, dict) or name not in item:
        raise Unanswered(f"it has no {name!r}; give an object with that field")
    if not isinstance(item[name], str) or not item[name].strip():
        raise Unanswered(f"the {name} is empty or is not text; give a string")
    return item[name].strip()


def cell_at(row: Any, path: str) -> Any:
    """The field of that name, in any case; "mail.body" is a field's own field."""
    cells = {key.strip().lower(): cell for key, cell in row.items()}
    if (path := path.strip().lower()) in cells:
        return cells[path]
    outer, _, inner = path.partition(".")
    if not isinstance(cells[outer], dict):
        raise Unanswered(f"cannot read {path!r}; give it as a field of that very name")
    return cell_at(cells[outer], inner)


def read_row(line: bytes, fields: dict[str, list[list[str]]]) -> Json:
    """As `ufo-jax predict` reads it. `fields` has each field's possible columns, best first."""
    try:
        row = json.loads(line.decode("utf-8-sig"), parse_int=str, parse_float=str)
    except ValueError:
        row = None
    if not isinstance(row, dict):
        raise Unanswered("it is not a JSON object in UTF-8; give one object on each line")
    item: Json = {}
    for name, choices in fields.items():
        for columns in choices:
            try:
                cells = [cell_at(row, column) or "" for column in columns]
            except KeyError:
                continue
            if not all(isinstance(cell, str) for cell in cells):
                raise Unanswered(f"the {name} is not text; give a string")
            texts = (unicodedata.normalize("NFC", cell.translate(UNSEEN)).strip() for cell in cells)
            item[name] = "\n".join(filter(None, texts))
            break
    return item


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(inner) for key, inner in value.items()}
    return round(value, DECIMALS) if isinstance(value, float) else value


def main() -> None:
    if sys.argv[1:]:
        sys.exit("predict.py takes no arguments; run it as: python predict.py < rows.jsonl")
    model = Model()
    lines = enumerate(filter(bytes.strip, sys.stdin.buffer), 1)
    while chunk := list(itertools.islice(lines, 1 if sys.stdin.isatty() else CHUNK_ROWS)):
        items, answers = {}, {}
        for number, line in chunk:
            try:
                items[number] = read_row(line, model.settings["fields"])
            except Unanswered as error:
                answers[number] = unanswered(str(error))
        answers.update(zip(items, model.predict(list(items.values())), strict=True))
        for number, answer in sorted(answers.items()):
            if "notice" in answer:
                print(f"row {number} has no answer: {answer['notice']}", file=sys.stderr)
            print(json.dumps({"row": number} | rounded(answer) | {"label": answer["label"]}))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
