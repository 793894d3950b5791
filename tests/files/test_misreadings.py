"""Ordinary files that are easily read as something else. The samples are model-written."""

import csv
import io
import json
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from ufo_jax import tasks
from ufo_jax.cli.main import main
from ufo_jax.errors import InputError
from ufo_jax.evaluation.spreadsheet import Spreadsheet
from ufo_jax.files import open_items, read_descriptions, read_examples
from ufo_jax.fitting.examples import prepare

SAMPLES = Path(__file__).parent / "samples"
PAID, LATE = "I paid for it twice", "My box is very late"


@pytest.fixture
def check(capsys):
    def check(path, *flags):
        assert main(["check", str(SAMPLES / path), "--json", *flags]) == 0, capsys.readouterr().err
        out, err = capsys.readouterr()
        return json.loads(out) | {"notices": err}

    return check


@pytest.mark.parametrize(
    ("name", "flags", "kind", "labels", "skipped"),
    [
        ("cause_effect.jsonl", "", "choice", None, 0),
        ("yes_no.csv", "", "entailment", {"yes": 2, "no": 2}, 0),
        (
            "evidence_and_claim.csv",
            "",
            "entailment",
            {"Supports": 1, "Refutes": 1, "Neutral": 1},
            0,
        ),
        ("hash_cells.csv", "--multi-label", "", {"late": 3, "broken": 2, "rude": 2}, 0),
        ("null.yaml", "", "", {"billing": 1, "shipping": 1}, 2),
        ("signed_scale.csv", "", "", dict.fromkeys(["-2", "-1", "0", "1", "2"], 2), 0),
        ("signed_scale.csv", "--ordinal", "", dict.fromkeys(["-2", "-1", "0", "1", "2"], 2), 0),
        ("binary_prodigy.jsonl", "", "", {"COOKING": 2, "not COOKING": 2}, 1),
        ("binary_prodigy.jsonl", "--multi-label", "", {"COOKING": 2}, 1),
        ("cats_scores.jsonl", "", "", {"COOKING": 2, "TRAVEL": 1}, 0),
        ("cats_scores.jsonl", "--multi-label", "", {"COOKING": 2, "TRAVEL": 1}, 0),
        ("nested_question.jsonl", "", "choice", {"a pear": 1, "a crow": 1}, 0),
        ("split_pairs.json#train", "", "", {"alarm": 2, "weather": 2}, 0),
        ("split_pairs.json#test", "", "", {"alarm": 1, "weather": 1}, 0),
        ("near_labels.csv", "", "", {"beef": 12, "beer": 1}, 0),
    ],
)
def test_samples(check, name, flags, kind, labels, skipped):
    found = check(name, *flags.split())
    assert (found["task"], found["skipped"]) == (kind or "classification", skipped)
    assert labels in (None, found["labels"])
    assert "typo" not in found["notices"] and "unused" not in found["notices"]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_context_is_read_under_its_other_names(labelled):
    def first(name):
        return list(open_items(SAMPLES / name, labelled=labelled))[0].item

    assert first("cause_effect.jsonl")["context"] == "The road was covered in ice."
    assert first("yes_no.csv")[0] == "The shop is open every day of the week."
    assert first("evidence_and_claim.csv")[1] == "Masks reduce transmission."
    with pytest.raises(InputError, match="line 2: the prose in 'context' would go unread"):
        first("free_answers.csv")


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("prose", [LATE, LATE.upper(), "我的包裹到现在还没有到"])
@pytest.mark.parametrize(
    "item",
    [{"text": "t"}, {"premise": "p", "hypothesis": "h"}, {"question": "q", "options": ["x", "y"]}],
)
def test_prose_under_any_name_stops_and_both_mends_work(save, caplog, item, prose, labelled):
    path = save([item | {"meta": {"Back story": prose}, "label": "x"}])
    with pytest.raises(InputError, match="'meta.Back story' would go unread") as stop:
        open_items(path, labelled=labelled)
    mends = re.search(r"give (.*?)(?: \(.*)?; to leave .* give (.*)", str(stop.value)).groups()
    for mend, is_read in zip(mends, (True, False), strict=True):
        columns = dict(flag.split("=") for flag in shlex.split(mend)[1::2])
        (row,) = open_items(path, columns=columns, labelled=labelled)
        assert (prose in str(row.item)) == is_read
    assert not caplog.text


def test_a_rare_or_late_remark_gets_a_notice(save, caplog):
    path = save("text,label,note\n" + "t,a,\n" * 500 + f"t,b,{LATE}\n")
    assert len(read_examples(path).items) == 501
    assert "line 502: 'note' is unused" in caplog.text


@pytest.mark.parametrize(
    "cell",
    ["Mary Ann Smith", "Mon May 11 03:17:40 UTC 2009", "https://a.example/b c", PAID.lower()]
    + ["(S (PRP I) (VP paid) (PP for it) (RB twice))"],
)
def test_names_dates_and_copies_of_the_text_are_not_prose(save, caplog, cell):
    assert read_examples(save(f"text,label,more\n{PAID},a,{cell}\n")).items == [PAID]
    assert not caplog.text


def test_prose_beside_a_list_of_rows_gets_a_notice(save, caplog):
    read_examples(save(json.dumps({"story": LATE, "rows": [{"text": "t", "label": 1}]}), "a.json"))
    assert "left out 'story'" in caplog.text


def test_a_hash_cuts_labels_only_between_them(save, caplog):
    cells = ["a#b", "C#", "C##Java", "tier #2", "FOOD#PRICE", "a/b"]
    path = save("text,label\n" + "".join(f"t,{cell}\n" for cell in cells))
    labels = read_examples(path, multi_label=True, labels=["FOOD#PRICE"]).labels
    assert labels == [["a", "b"], ["C#"], ["C#", "Java"], ["tier #2"], ["FOOD#PRICE"], ["a/b"]]
    assert "'a/b' is made of other labels" in caplog.text


def test_labels_joined_by_a_hash_need_multi_label(capsys):
    assert main(["check", str(SAMPLES / "hash_cells.csv")]) == 2
    assert "'late#broken' looks like several" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["Order #45 is late", "Press the # key", "#45 is late", "!urgent call", "&more of it"]
)
def test_yaml_stops_where_it_would_cut_a_text(save, text):
    content = "a:  # é😀\n  - Café 😀 au lait  # fine\nb:\n  - {}\n"
    with pytest.raises(InputError, match="line 4: YAML would drop .* put the text in quotes"):
        read_examples(save(content.format(text), "a.yaml"))
    quoted = save(content.format(f"'{text}' #note"), "a.yaml")
    assert read_examples(quoted).items == ["Café 😀 au lait", text]


def test_yaml_keeps_texts_whole_in_every_kind_of_file(save):
    with pytest.raises(InputError, match="line 2: YAML would drop '#4521 was charged twice'"):
        read_examples(SAMPLES / "hash.yaml")
    with pytest.raises(InputError, match="YAML would drop"):
        read_descriptions(save("billing: About order #1.\n", "a.yaml"))
    assert read_examples(save("- text: t\n  label: 'null'\n", "a.yaml")).labels == ["null"]


@pytest.mark.parametrize(
    ("labels", "settings", "kept"),
    [
        ([-2, -1, 0, 1], {}, [-2, -1, 0, 1]),
        (["−2", "−1", "0"], {"ordinal": True}, ["−2", "−1", "0"]),
        (["-1", "+1"], {}, ["-1", "+1"]),
        ([-1, 0, 1], {"ordinal": True}, [-1, 0, 1]),
        ([-1, 1], {"labels": [-1, 0, 1]}, [-1, 1]),
        ([-1, 0, 1], {"labels": [0, 1]}, [0, 1]),
        ([-1, 0, 1, 2], {"ordinal": True}, [0, 1, 2]),
        (["-1", "a", "b"], {}, ["a", "b"]),
    ],
)
def test_files_and_python_agree_on_minus_one(save, labels, settings, kept):
    task, path = tasks.Classification(**settings), save([{"text": "t", "label": n} for n in labels])
    assert read_examples(path, task=task).labels == read_examples(path, **settings).labels == kept
    fitted, examples = prepare(task, ["t"] * len(labels), labels)
    assert examples.labels == kept
    if task.ordinal:
        assert fitted.values == tuple(float(str(n).replace("−", "-")) for n in kept)


def test_flags_settle_minus_one(check, save):
    path = save("text,label\na,-1\nb,0\nc,1\n")
    assert check(path, "--ordinal")["skipped"] == 0
    assert check(path, "--label", "-1", "--label", "0", "--label", "1")["skipped"] == 0
    assert check(path, "--label", "0", "--label", "1")["skipped"] == 1


def test_rejected_rows_lack_the_one_label_that_was_asked_about(save):
    respelt = (SAMPLES / "binary_prodigy.jsonl").read_text().replace("COOKING", " COOKING", 1)
    examples = read_examples(save(respelt, "a.jsonl"), multi_label=True)
    assert examples.labels == [["COOKING"], ["COOKING"], [], []]


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ([{"label": "B", "text": "x"}, {"label": "A", "text": "y"}], "A"),
        ({"label": ["1", "2"], "text": ["x", "y"]}, "2"),
        ({"A": "x", "B": "y"}, "B"),
        ('{"A": "x", "B": "y"}', "B"),
    ],
)
def test_options_with_keys(save, options, key):
    examples = read_examples(save([{"question": "q", "choices": options, "answerKey": key}]))
    assert (examples.items, examples.labels) == ([{"question": "q", "options": ["x", "y"]}], ["y"])


def test_a_part_must_be_named_and_be_there():
    with pytest.raises(InputError, match="name one, as in '.*split_pairs.json#train'"):
        read_examples(SAMPLES / "split_pairs.json")
    with pytest.raises(InputError, match="no part 'dev'; choose from 'train', 'test'"):
        read_examples(SAMPLES / "split_pairs.json#dev")


@pytest.mark.parametrize(
    "rows", [[["a", PAID], ["b", LATE]], [[PAID, {"cats": {"a": 1}}], [LATE, {"cats": {"b": 1}}]]]
)
def test_pairs_need_no_header(save, rows):
    examples = read_examples(save(json.dumps(rows), "a.json"))
    assert (examples.items, examples.labels) == ([PAID, LATE], ["a", "b"])


def test_parquet_classes_have_their_names(tmp_path):
    def read(columns, feature, **options):
        metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
        pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), tmp_path / "a")
        return read_examples(tmp_path / "a", **options).labels

    names = {"names": ["neg", "pos"], "_type": "ClassLabel"}
    assert read({"text": [*"abc"], "label": [1, -1, 0]}, names) == ["pos", "neg"]
    several = {"text": ["a"], "label": [[0, 1]]}
    assert read(several, {"feature": names, "_type": "List"}, multi_label=True) == [["neg", "pos"]]
    choice = {"question": ["q"], "choice1": ["x"], "choice2": ["y"], "label": [1]}
    assert read(choice, {"names": ["choice1", "choice2"]}) == [1]
    with pytest.raises(InputError, match="row 1, the label '2' is not among the 2 classes"):
        read({"text": ["a"], "label": [2]}, names)


def saved_workbook(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    rows = [["text", "label"], ["t", "a"], ["u"], [], ["v", "b"], ["w"], ["x"]]
    examples = read_examples(saved_workbook(tmp_path / "a.xlsx", rows, ["B2:B4", "B5:B6"]))
    assert (examples.labels, examples.skipped) == (["a", "a", "b", "b"], 1)


TEXTS = ["'Tis late", "'=x", "''", "'", "''Hamlet'' is long", "=SUM(A1)", "-1.5", "'-2", "' =x"]


@pytest.mark.parametrize("route", ["csv", "tsv", "xlsx", "swallowed"])
def test_guards_do_not_come_back(tmp_path, save, route):
    texts = [row.item for row in open_items(SAMPLES / "leading_signs.csv")] + TEXTS
    if route == "swallowed":  # Without its guard, such a text looks like a guarded one.
        texts = [text for text in texts if text not in ("'=x", "''", "' =x")]
    delimiter = "\t" if route == "tsv" else ","
    sheet = Spreadsheet(out := io.StringIO(), delimiter, ["text", "label", "=x"])
    for text in texts:
        sheet.add({"text": text, "label": "+ve"})
    rows = list(csv.reader(io.StringIO(out.getvalue()), delimiter=delimiter))
    assert [row[0][:2] for row in rows[1:4]] == ["'@", "'-", "'+"]
    if route == "swallowed":
        rows = [[c if c.startswith("''H") else c.removeprefix("'") for c in row] for row in rows]
        csv.writer(out := io.StringIO()).writerows(rows)
    path = save(out.getvalue(), "next.txt")
    stream = open_items(saved_workbook(tmp_path / "a.xlsx", rows) if route == "xlsx" else path)
    assert stream.header == ["text", "label", "=x"]
    assert [(row.item, row.label) for row in stream] == [(text, "+ve") for text in texts]


def test_json_has_no_guards(save):
    assert [row.item for row in open_items(save('[["text"], ["\'=x"]]', "a.json"))] == ["'=x"]


def test_paperwork_is_neither_a_label_nor_a_text(tmp_path, save, caplog):
    for name in ("billing.txt", "notice.txt", "license.txt", "README.txt", "LICENSE", "readme.md"):
        save(PAID, name)
    save("Copyright 2024 Acme", "licence.md")
    save("bill\ninvoice\n", "synonyms.txt")
    assert read_examples(tmp_path).labels == ["billing", "license", "notice"]
    assert "left out 'LICENSE', 'README.txt', 'licence.md', 'readme.md'" in caplog.text
    (tmp_path / "late").mkdir()
    save(LATE, "late/the first one.txt")
    save("About these files", "late/README.txt")
    assert read_examples(tmp_path).items == [LATE]


INTENTS = {
    "a.md": f"# Bot\nOur examples\n## intent:billing\n- {PAID} <!-- x -->\n## synonym:bill\n- tab\n"
    f"## regex:zip\n- [0-9]{{5}}\n## intent:lookup\n- {LATE}\n## lookup:city\nc.txt\n",
    "a.txt": f"billing:\n{PAID}\nsynonyms:\ntab\npatterns:\n\\d+\nlookup:\n{LATE}\n",
    "a.yaml": f"version: 1\nbilling: [{PAID}]\nsynonyms: {{bill: [tab]}}\npatterns: ['\\d+']\n"
    f"lookup: [{LATE}]\nempty:\n",
    "rasa.yml": f"nlu:\n- synonym: bill\n  examples: |\n    - tab\n- intent: billing\n"
    f"  examples: |\n    - {PAID}\n- intent: lookup\n  examples:\n  - text: {LATE}\n"
    "rules:\n- rule: say hello to them\n",
    "a.json": json.dumps(
        {
            "intents": [
                {"tag": tag, "patterns": [text], "responses": ["We are very sorry"]}
                for tag, text in [("billing", PAID), ("lookup", LATE)]
            ],
            "synonyms": [{"value": "bill"}],
        }
    ),
}


@pytest.mark.parametrize("name", INTENTS)
def test_sections_with_no_examples_are_left_out(save, caplog, name):
    examples = read_examples(save(INTENTS[name], name))
    assert (examples.items, examples.labels) == ([PAID, LATE], ["billing", "lookup"])
    assert examples.skipped == 0 and "left out 'synonym" in caplog.text


def test_a_described_label_may_be_named_like_such_a_section(save):
    assert read_descriptions(save('{"synonyms": "A.", "b": "B."}', "a.json"))["synonyms"] == "A."


def test_yaml_is_read_and_refused_quickly(save, monkeypatch):
    rows = save(f"- text: {PAID}\n  label: a\n" * 10_000, "a.yaml")
    started = time.process_time()
    assert Counter(read_examples(rows).labels) == {"a": 10_000}
    with pytest.raises(InputError, match="line 1: .*nested more than 20"):
        read_examples(save("[" * 200_000 + "]" * 200_000, "b.yaml"))
    monkeypatch.setattr("ufo_jax.files.lines.MAX_JSON_CHARACTERS", 1000)
    with pytest.raises(InputError, match="longer than 1,000 characters"):
        read_examples(rows)
    assert time.process_time() - started < 3


def test_json_lines_need_no_optional_library(save):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:]))\n"
        "from ufo_jax.files import open_items\n"
        "print([row.item for path in ('-', sys.argv[1]) for row in open_items(path)])"
    )
    path = save('{"text": "caf\u00e9"}\n', "a.jsonl")
    absent = ["chardet", "yaml", "openpyxl", "pyarrow", "lemminflect", "scipy", "jax"]
    command = [sys.executable, "-X", "utf8", "-c", script, path, *absent]
    done = subprocess.run(command, input=path.read_bytes(), capture_output=True)
    assert done.stdout.decode().strip() == "['café', 'café']", done.stderr
