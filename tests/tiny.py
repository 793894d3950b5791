"""Tiny random checkpoints in the Hugging Face layout, for tests that need no download."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from ufo_jax.data.source import load_source

WIDTH, FEED_FORWARD, VOCABULARY = 16, 32, 1000
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]


def write_tokenizer(folder):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=SPECIAL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([pair.premise for pair in load_source("builtin")[0]], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))


def tensors(layers, seed, head):
    random = np.random.default_rng(seed)
    found = {}

    def add(name, *shape):
        scale = shape[-1] ** -0.5 if len(shape) == 2 else 0.1
        found[f"{name}.weight"] = random.normal(len(shape) == 1, scale, shape)
        if "_embeddings" not in name:
            found[f"{name}.bias"] = random.normal(0, 0.05, shape[0])

    add("roberta.embeddings.word_embeddings", VOCABULARY, WIDTH)
    add("roberta.embeddings.position_embeddings", 514, WIDTH)
    add("roberta.embeddings.token_type_embeddings", 1, WIDTH)
    add("roberta.embeddings.LayerNorm", WIDTH)
    for index in range(layers):
        layer = f"roberta.encoder.layer.{index}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            add(f"{layer}.attention.{part}", WIDTH, WIDTH)
        add(f"{layer}.attention.output.LayerNorm", WIDTH)
        add(f"{layer}.intermediate.dense", FEED_FORWARD, WIDTH)
        add(f"{layer}.output.dense", WIDTH, FEED_FORWARD)
        add(f"{layer}.output.LayerNorm", WIDTH)
    if head:
        add("classifier.dense", WIDTH, WIDTH)
        add("classifier.out_proj", 3, WIDTH)
    return {name: value.astype(np.float32) for name, value in found.items()}


def write_model(folder, *, layers=2, seed=0, head=True, order=(0, 1, 2), **config):
    """`order` permutes the head's rows and their names together."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    weights = tensors(layers, seed, head)
    for name in ("classifier.out_proj.weight", "classifier.out_proj.bias") if head else ():
        weights[name] = weights[name][list(order)]
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    names = ("entailment", "neutral", "contradiction")
    settings = {
        "model_type": "roberta",
        "vocab_size": VOCABULARY,
        "hidden_size": WIDTH,
        "num_attention_heads": 2,
        "num_hidden_layers": layers,
        "intermediate_size": FEED_FORWARD,
        "max_position_embeddings": 514,
        "type_vocab_size": 1,
        "pad_token_id": 1,
        "layer_norm_eps": 1e-5,
        "id2label": {row: names[label] for row, label in enumerate(order)},
    }
    (folder / "config.json").write_text(json.dumps(settings | config))
    write_tokenizer(folder)
    return folder


def write_benchmarks(folder):
    """Twelve rows a split of MNLI, SciTail and GAP, made up, in their publishers' layouts."""
    pairs, labels = load_source("builtin")
    for name in ("mnli", "scitail", "gap"):
        (folder / name).mkdir()
    rows = [
        json.dumps({"sentence1": pair[0], "sentence2": pair[1], "gold_label": label}) + "\n"
        for pair, label in zip(pairs[:12], labels, strict=False)
    ]
    for split in ("train", "dev_matched"):
        (folder / "mnli" / f"multinli_1.0_{split}.jsonl").write_text("".join(rows))
    gap_splits = {"train": "development", "dev": "validation", "test": "test"}
    for number, (split, gap_split) in enumerate(gap_splits.items()):
        lines = [
            f"{pair.premise}\t{pair.hypothesis}\t{('entails', 'neutral')[row % 2]}\n"
            for row, pair in enumerate(pairs[12 * number : 12 * number + 12])
        ]
        (folder / "scitail" / f"scitail_1.0_{split}.tsv").write_text("".join(lines))
        lines = [
            "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref\tURL\n"
        ]
        for row in range(12):
            text = f"Anna met Beth, and she paid {row * 7 + number} coins."
            first, second = ("TRUE", "FALSE") if row % 2 else ("FALSE", "TRUE")
            lines.append(
                f"{split}-{row}\t{text}\tshe\t19\tAnna\t0\t{first}\tBeth\t9\t{second}\t-\n"
            )
        (folder / "gap" / f"gap-{gap_split}.tsv").write_text("".join(lines))
    return folder
