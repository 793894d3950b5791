"""Where MCTest-500 is fetched from, as TFDS does not have it."""

from pathlib import Path

from ufo_jax.data.benchmarks import download

_DATA = "https://raw.githubusercontent.com/mcobzarenco/mctest/HEAD/data"
# The statements are gone from the head of their repository.
_STATEMENTS = (
    "https://raw.githubusercontent.com/elleryjsmith/UCLMCTest/"
    "625aef5236ad89ffd383981a839fcf10d4f51a7c/datasets/statements"
)
# Split → file ending → SHA-256.
_CHECKSUMS = {
    "train": {
        "tsv": "9586018203c23e854df19624784fdf6676313eb7531d5f1068723238c7970f49",
        "ans": "0abaa1cb98bcc1c12c8c65ff8d0848e8279473fe806f7b7f68cb1aa292265314",
        "statements.tsv": "277d2076f242824e619f7b7cd69e7af1ea2f1a072d7a547d23ebd6b4db40213a",
    },
    "dev": {
        "tsv": "08066a80514e0cd76bd69ed37ae4a01d36656d780c9d98e22e91d8a4fa9d01a6",
        "ans": "fa39fd87bca26b938f1d08c14100ed2dca6b1dd258c16bf5cd706dbcc056c30c",
        "statements.tsv": "a926fbc64f9b9081f56c23006bdc8d7da1ed0c3b88f321dbf922c13a05219654",
    },
    "test": {
        "tsv": "8c19f41afe3214b3daf2508b400f42cf818cd6a806d064d8cd10cfc37a76863d",
        "ans": "f348cd47681ec2cb03429c2de6448519d4c63f39577fe2ef5f0dfb19692c5908",
        "statements.tsv": "ccf0869561036e1961e8b5b52beb69abd0b40052002eb929b6c5a75670652929",
    },
}


def fetch_files(split: str) -> tuple[Path, Path, Path]:
    """The split's stories, answers and statements."""

    def fetch(folder: str, ending: str) -> Path:
        return download.fetch(f"{folder}/mc500.{split}.{ending}", _CHECKSUMS[split][ending])

    answers = "MCTestAnswers" if split == "test" else "MCTest"
    return (
        fetch(f"{_DATA}/MCTest", "tsv"),
        fetch(f"{_DATA}/{answers}", "ans"),
        fetch(_STATEMENTS, "statements.tsv"),
    )
