"""Each mistake exits with 2 and its mend, before any model is opened."""

import shlex
from pathlib import Path

import pytest

FILES = {
    "blank.csv": "text,label\na,-\nb,\nc,-1\n",
    "one.csv": "text,label\na,x\nb,x\n",
    "options.csv": "question,option_1,option_2,label\nWho?,Al,Bo,\nWho?,Al,Bo,Cy\n",
    "novel.csv": "text,label\na,billing\nb,-\nc,careers\n",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("", "COMMAND"),
        ("check missing.csv", "missing.csv: cannot be opened"),
        ("check blank.csv", "blank.csv: no usable row has a label"),
        ("check options.csv", "options.csv, row 2: the label 'Cy'"),
        ("check one.csv --column text", "ROLE=NAME"),
        ("check one.csv --column text=a --column text=b", "'text' twice"),
        ("fit blank.csv --out m", "blank.csv: no usable row has a label"),
        ("fit one.csv --out m", "one.csv: the only label is 'x'"),
        ("check one.csv", "declare them all with labels=[...] (--label)"),
        ("fit options.csv --out m", "options.csv, row 2"),
        ("fit tickets/new.csv --out m", "no label column"),
        ("fit tickets/train.csv --out tickets/train.csv", "is a file"),
        ("fit tickets/train.csv --out m --k 0", "--k"),
        ("fit tickets/train.csv --out m --template 'no slot'", "exactly one {}"),
        ("fit tickets/train.csv --out m --template ''", "exactly one {}"),
        ("fit tickets/train.csv --out m --describe biling=Money.", "'biling'"),
        ("fit tickets/train.csv --out m --positive billing", "--positive is for entailment"),
        ("fit tickets/train.csv --out m --explain", "--explain"),
        ("fit entailment/train.csv --out m --template '{}'", "--template is for"),
        ("fit relation/train.csv --out m --encoder none", "--encoder is for classification"),
        ("predict small tickets/new.csv", "--label A --label B"),
        ("predict small tickets/new.csv --label a,b", "repeat the flag"),
        ("predict small choice/test.jsonl --label a --label b", "--label is for"),
        ("predict tickets/new.csv small", "the model first"),
        ("predict tickets tickets/new.csv", "holds no model"),
        ("predict FITTED tickets/new.csv --label a --label b", "--label does not apply"),
        ("predict FITTED tickets/new.csv --max-length 64", "--max-length does not apply"),
        ("predict FITTED tickets/new.csv --out FITTED/manifest.json", "overwrite an input"),
        ("predict FITTED tickets/new.csv --task relation", "fitted for classification"),
        ("predict FITTED tickets/new.csv --min-confidence 80", "from 0 to 1"),
        ("predict FITTED tickets/new.csv --min-confidence nan", "from 0 to 1"),
        ("predict FITTED tickets/new.csv --out tickets/../tickets/new.csv", "overwrite an input"),
        ("predict FITTED tickets/new.csv --out nowhere/a.csv", "no folder nowhere"),
        ("predict FITTED tickets/new.csv --out tickets", "is a folder"),
        ("predict FITTED tickets/new.csv --out a.xls", ".xlsx, .parquet or .jsonl"),
        ("evaluate FITTED novel.csv", "novel.csv, row 3: the label 'careers'"),
        ("evaluate FITTED tickets/test.csv --report tickets/train.csv", "end it in .html"),
        ("predict FITTED tickets/new.csv --overwrite", "--overwrite needs --out"),
        ("suggest FITTED tickets/new.csv --overwrite", "--overwrite needs --out"),
        ("evaluate FITTED tickets/test.csv --overwrite", "--overwrite needs --report"),
        ("predict small entailment/test.csv --base tickets", "--base is for a saved model"),
        ("predict FITTED tickets/new.csv --other other --share other=0.9", "--threshold"),
        ("predict small tickets/new.csv --task extraction --label a --explain", "--explain"),
        ("suggest small tickets/new.csv --template 'On {}.'", "--template would not change"),
        ("check tickets/train.csv --encoder none", "check loads no model"),
        ("suggest small tickets/new.csv --encoder none", "--encoder would not change"),
        ("suggest small tickets/new.csv --task extraction --describe a=b", "--describe would not"),
        (
            "calibrate FITTED tickets/test.csv --target-recall billing=.7 --threshold Billing=.2",
            "and so does --threshold",
        ),
        ("sweep missing.py --workdir w", "missing.py"),
        ("sweep missing.py --workdir w --shard 4/4", "from 0 to N-1"),
    ],
)
def test_mistake(cli, fitted, no_model, command, expected):
    for name, content in FILES.items():
        Path(name).write_text(content)
    before = sorted(Path().rglob("*"))
    result = cli(*(word.replace("FITTED", str(fitted)) for word in shlex.split(command)))
    assert (result.status, result.out) == (2, "")
    assert expected in result.err.splitlines()[-1]
    assert sorted(Path().rglob("*")) == before
