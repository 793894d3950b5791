"""Small benchmarks in the publishers' layouts. The rows are model-written and model-labelled."""

import pytest

NLI = ("entailment", "neutral", "contradiction")
GAP_HEADER = [
    "ID",
    "Text",
    "Pronoun",
    "Pronoun-offset",
    "A",
    "A-offset",
    "A-coref",
    "B",
    "B-offset",
    "B-coref",
    "URL",
]


def table(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def pairs(split, labels):
    # The unclosed quotation mark trips any reader that applies CSV quoting, and the number of
    # rows is more than TFDS writes in one batch.
    return [
        (f'"Café {i} opened, says {split}.', f"Claim {i} holds. ", labels[i % len(labels)])
        for i in range(250)
    ]


def glue(split, labels, label_column):
    rows = [(i, *pair) for i, pair in enumerate(pairs(split, labels))]
    return table([("index", "sentence1", "sentence2", label_column), *rows])


def gap(split):
    flags = [("TRUE", "FALSE"), ("FALSE", "TRUE"), ("FALSE", "FALSE")]
    rows = [
        (i, f"Zoë met Bea and she left {split} {i}.", "she", 16, "Zoë", 0, a, "Bea", 8, b, "url")
        for i, (a, b) in enumerate(flags * 4)
    ]
    return table([GAP_HEADER, *rows])


def stories(split, option):
    def question(number):
        return [f"one: Who won game {number}?", *(option.format(name) for name in "WXYZ")]

    cells = [cell for number in range(4) for cell in question(number)]
    story = r"They played. \newline\newline\tabDay {} ended."
    return table((f"mc500.{split}.{i}", "Author: 1", story.format(i), *cells) for i in range(2))


@pytest.fixture
def small_data(tmp_path):
    unlabelled = table([("index", "sentence1", "sentence2"), (0, "It rained.", "It was wet.")])
    files = {
        "MNLI/train.tsv": glue("train", NLI, "gold_label"),
        "MNLI/dev_matched.tsv": glue("dev", NLI, "gold_label"),
        "MNLI/dev_mismatched.tsv": glue("mismatched", NLI, "gold_label"),
        "MNLI/test_matched.tsv": unlabelled,
        "MNLI/test_mismatched.tsv": unlabelled,
        "RTE/train.tsv": glue("train", ("entailment", "not_entailment"), "label"),
        "RTE/dev.tsv": glue("dev", ("entailment", "not_entailment"), "label"),
        "RTE/test.tsv": unlabelled,
    }
    for split, gap_split in {"train": "development", "dev": "validation", "test": "test"}.items():
        scitail = f"SciTailV1.1/tsv_format/scitail_1.0_{split}.tsv"
        files[scitail] = table(pairs(split, ("entails", "neutral")))
        files[f"gap/gap-{gap_split}.tsv"] = gap(split)
        files[f"mctest/mc500.{split}.tsv"] = stories(split, "{}")
        files[f"mctest/mc500.{split}.statements.tsv"] = stories(split, "{} won.")
        files[f"mctest/mc500.{split}.ans"] = table(["BACD", "DDAB"])
    for name, text in files.items():
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "data"
