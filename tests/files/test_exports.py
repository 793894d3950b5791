"""Other tools' exports. The samples are model-written, after each tool's published layout."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from ufo_jax.cli.main import main
from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_examples

SAMPLES = Path(__file__).parent / "samples"
TEXT, OTHER = "Ann left New York", "Where is my parcel"
SPANS = [("Ann", "PER"), ("New York", "LOC")]
PLACES = [(0, 3, "PER"), (9, 17, "LOC")]
TOKENS = TEXT.split()


def spans_in(path, **options):
    examples = read_examples(path, **options)
    assert examples.kind == "extraction"
    return [
        [(text[span["start"] : span["end"]], span["label"]) for span in spans]
        for text, spans in zip(examples.items, examples.labels, strict=True)
    ]


def keyed(start, end, label, quote=None, *, last=0):
    return [
        {start: a, end: b - last, label: name} | ({quote: TEXT[a:b]} if quote else {})
        for a, b, name in PLACES
    ]


def pieces(key):
    return [{"text": "Ann", key: "PER"}, {"text": " left "}, {"text": "New York", key: "LOC"}]


@pytest.mark.parametrize("name", ["qualtrics_export.csv", "qualtrics_legacy.csv"])
def test_a_surveys_further_header_rows_are_no_examples(name):
    examples = read_examples(SAMPLES / name, columns={"text": "Q2", "label": "Q1"})
    assert Counter(examples.labels) == {"Facilities": 2, "Staff": 2, "Price": 2}


@pytest.mark.parametrize(
    "head",
    [
        "Respondent ID,Why?,Topic?\n,Open-Ended Response,Response\n",
        "StartDate,Why?,Topic?\nStart Date,Tell us why,What about?\n",
        'a,Why?,Topic?\nb,Tell us,What?\nc,"{""ImportId"":""QID1""}",d\n',
    ],
)
def test_other_surveys(save, head):
    path = save(f"{head}1,{OTHER},late\n")
    assert read_examples(path, columns={"text": "Why?", "label": "Topic?"}).items == [OTHER]


def test_a_repeated_name_matters_only_where_it_is_used():
    def read(label, text="Summary", **options):
        columns = {"text": text, "label": label}
        return read_examples(SAMPLES / "jira_export.csv", columns=columns, **options).labels

    assert Counter(read("Issue Type")) == {"Bug": 2, "Story": 2, "Task": 2}
    assert read("Labels", multi_label=True)[:2] == [["android", "crash"], ["sharing"]]
    with pytest.raises(InputError, match="2 columns are named 'Labels'; pass --multi-label"):
        read("Labels")
    with pytest.raises(InputError, match="2 columns are named 'Comment'"):
        read("Issue Type", "Comment")


@pytest.mark.parametrize(
    ("name", "options", "rows", "counts", "first"),
    [
        ("rasa_entities.yml", {"task": "extraction"}, 5, {"bike": 4, "day": 3}, "tandem"),
        ("rasa_roles.yml", {"task": "extraction"}, 4, {"port": 5, "day": 2}, "Oban"),
        ("rasa_two_entities.yml", {"task": "extraction"}, 4, {"size": 2, "drink": 4}, "large"),
        ("spacy_inline.iob", {}, 4, {"PERSON": 2, "GPE": 2, "ORG": 2}, "Mira Oakhurst"),
        ("germeval_comments.tsv", {}, 4, {"PER": 2, "LOC": 2, "ORG": 1}, "Jorinde Falkner"),
        ("brat_standoff", {}, 4, {"Person": 3, "Organization": 2, "Place": 2}, "Odile Varnham"),
        (
            "gliner_training.json",
            {},
            4,
            {"ingredient": 3, "utensil": 2, "duration": 2},
            "cumin seeds",
        ),
        (
            "presidio_spans.json",
            {},
            4,
            {"PERSON": 2, "LOCATION": 2, "EMAIL_ADDRESS": 1},
            "Ilse Marrowby",
        ),
        ("snips_pieces.json", {}, 4, {"plant": 3, "duration": 2, "place": 2}, "ferns"),
        ("utf16_offsets.jsonl", {}, 4, {"guide": 3, "city": 3}, "Zoe"),
        ("doccano_unread_rows.jsonl", {}, 4, {"supplier": 3, "day": 2}, "Harlow Glass"),
        ("partly_marked.csv", {}, 1, {"number": 1, "supplier": 1, "date": 1}, "9127"),
        ("nested_spans.jsonl", {}, 4, {"ORG": 3, "PER": 2, "LOC": 2}, "University of Dunmere"),
    ],
)
def test_samples_of_spans(caplog, name, options, rows, counts, first):
    found = spans_in(SAMPLES / name, **options)
    assert (len(found), found[0][0][0]) == (rows, first)
    assert Counter(label for spans in found for _, label in spans) == counts
    assert not any({*"[]{}|"} & {*text} for text in read_examples(SAMPLES / name, **options).items)
    assert "cuts a word" not in caplog.text
    assert ("roles and groups are dropped" in caplog.text) == ("roles" in name)
    assert ("which overlaps" in caplog.text) == ("nested" in name or "two" in name)


def test_a_chatbots_marks_leave_the_texts_of_its_intents():
    examples = read_examples(SAMPLES / "rasa_entities.yml")
    assert examples.items[1] == "is a cargo bike free on Monday"


GROUND_TRUTH = {"type": "groundtruth/text-span", "human-annotated": "yes"}
ROWS_OF_SPANS = {
    "gliner": {"tokenized_text": TOKENS, "ner": [[0, 0, "PER"], [2, 3, "LOC"]]},
    "spert": {
        "tokens": TOKENS,
        "entities": [{"type": "PER", "start": 0, "end": 1}, {"type": "LOC", "start": 2, "end": 4}],
        "relations": [],
    },
    "tags in a text": {"sentence": TEXT, "tags": "B-PER O B-LOC I-LOC"},
    "ground truth": {
        "source": TEXT,
        "job": {"annotations": {"entities": keyed("startOffset", "endOffset", "label")}},
        "job-metadata": GROUND_TRUTH,
    },
    "vertex": {
        "textContent": TEXT,
        "textSegmentAnnotations": keyed("startOffset", "endOffset", "displayName"),
    },
    "dataturks": {
        "content": TEXT,
        "annotation": [
            {"label": [point.pop("label")], "points": [point]}
            for point in keyed("start", "end", "label", "text", last=1)
        ],
    },
    "an inclusive end": {"text": TEXT, "spans": keyed("start", "end", "label", last=1)},
    "dialogflow": {"id": "a", "data": pieces("alias"), "isTemplate": False},
    "argilla": {
        "fields": {"text": TEXT},
        "suggestions": {"names": {"value": [{"start": 4, "end": 8, "label": "guess"}]}},
        "responses": {"names": [{"value": keyed("start", "end", "label"), "user_id": "u"}]},
    },
    "argilla flat": {
        "text": TEXT,
        "names.responses": [keyed("start", "end", "label"), []],
        "names.responses.status": ["submitted", "discarded"],
    },
    "argilla 1": {
        "text": TEXT,
        "tokens": TOKENS,
        "prediction": [["guess", 4, 8]],
        "annotation": [[name, a, b] for a, b, name in PLACES],
        "annotation_agent": "a",
    },
}


@pytest.mark.parametrize("name", ROWS_OF_SPANS)
def test_rows_of_spans(save, name):
    path = save([ROWS_OF_SPANS[name]] * 2)
    assert spans_in(path) == [SPANS] * 2
    assert [row.item for row in open_items(path, task="extraction", labelled=False)] == [TEXT] * 2


def utterances(entities):
    return [
        {"text": TEXT, "intent": "travel", "entities": entities},
        {"text": OTHER, "intent": "post", "entities": []},
    ]


def intents(name, examples, first, second):
    return [{name: "travel", examples: [first]}, {name: "post", examples: [second]}]


PLAIN = [{"text": OTHER}]
BOTS = {
    "luis.json": {
        "luis_schema_version": "7.0.0",
        "intents": [{"name": "travel"}],
        "entities": [{"name": "PER"}],
        "utterances": utterances(keyed("startPos", "endPos", "entity", last=1)),
    },
    "clu.json": {
        "stringIndexType": "Utf16CodeUnit",
        "assets": {
            "intents": [{"category": "travel"}],
            "utterances": utterances(
                [{"category": name, "offset": a, "length": b - a} for a, b, name in PLACES]
            ),
        },
    },
    "rasa.json": {
        "rasa_nlu_data": {"common_examples": utterances(keyed("start", "end", "entity"))}
    },
    "snips.json": {"travel": [{"data": pieces("entity")}], "post": [{"data": PLAIN}]},
    "snips-nlu.json": {
        "language": "en",
        "entities": {"PER": {"data": [{"value": "Ann"}]}},
        "intents": {
            "travel": {"utterances": [{"data": pieces("slot_name")}]},
            "post": {"utterances": [{"data": PLAIN}]},
        },
    },
    "dialogflow.json": {
        "intents": intents(
            "displayName", "trainingPhrases", {"parts": pieces("alias")}, {"parts": PLAIN}
        )
    },
    "watson.json": {
        "description": "Our first bot for the shop",
        "entities": [{"entity": "PER"}],
        "intents": intents(
            "intent",
            "examples",
            {"text": TEXT, "mentions": [{"entity": n, "location": [a, b]} for a, b, n in PLACES]},
            *PLAIN,
        ),
    },
    "snips.yaml": "type: entity\nname: city\nvalues: [York]\n---\ntype: intent\nname: travel\n"
    "utterances:\n  - '[PER](Ann) left [LOC:city](New York)'\n"
    f"---\ntype: intent\nname: post\nutterances: [{OTHER}]\n",
    "rasa.md": "## intent:travel\n- [Ann](PER) left [New York](LOC:nyc)\n"
    f"## intent:post\n- {OTHER}",
}


@pytest.mark.parametrize("name", [*BOTS, "agent"])
def test_a_chatbot_gives_its_intents_or_its_entities(save, tmp_path, name):
    if name in BOTS:
        path = save(BOTS[name] if isinstance(BOTS[name], str) else json.dumps(BOTS[name]), name)
    else:
        path = tmp_path
        save(json.dumps([{"data": pieces("alias")}]), "travel_usersays_en.json")
        save(json.dumps([{"data": PLAIN}]), "post_usersays_en.json")
    examples = read_examples(path)
    assert dict(zip(examples.items, examples.labels, strict=True)) == {
        TEXT: "travel",
        OTHER: "post",
    }
    assert [*filter(None, spans_in(path, task="extraction"))] == [SPANS]


def ground_truth(text, label, by_person="yes"):
    about = {"class-name": label, "human-annotated": by_person, "confidence": 0.912345}
    return {"source": text, "job": 0, "job-metadata": about}


@pytest.mark.parametrize(
    "row",
    [
        lambda t, c: {
            "conversations": [{"from": "human", "value": t}, {"from": "gpt", "value": c}]
        },
        lambda t, c: {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": t}]},
                {"role": "assistant", "content": c},
            ]
        },
        lambda t, c: {
            "contents": [
                {"role": "user", "parts": [{"text": t}]},
                {"role": "model", "parts": [{"text": c}]},
            ]
        },
        ground_truth,
        lambda t, c: {"text": t, "label": c, "spans": PLACES[:1], "answer": "accept"},
        lambda t, c: {"textContent": t, "classificationAnnotation": {"displayName": c}},
        lambda t, c: {"content": t, "annotation": {"labels": [c]}},
        lambda t, c: {
            "fields": {"text": t},
            "responses": [{"values": {"team": {"value": c}}, "status": "submitted"}],
        },
        lambda t, c: {
            "text": t,
            "team": [{"user_id": "u", "value": c, "status": "submitted"}],
            "team-suggestion": "guess",
        },
    ],
)
def test_rows_of_classes(save, row):
    examples = read_examples(save([row(TEXT, "a"), row(OTHER, "b")]))
    assert (examples.items, examples.labels) == ([TEXT, OTHER], ["a", "b"])


def test_chats_and_ground_truth(save):
    labels = read_examples(SAMPLES / "chat_messages.jsonl").labels
    assert Counter(labels) == {"heating": 2, "plumbing": 2, "electrical": 2}
    path = save([ground_truth(TEXT, "a"), ground_truth(OTHER, "b", by_person="no")])
    assert read_examples(path).labels == ["a"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("", [{"text": TEXT, "entities": {"PER": ["Ann"]}}], "'entities' shows that this is annot"),
        ("", [{"text": TEXT, "spans": [{"from": 0, "to": 3}]}], "'spans' shows that this is annot"),
        ("", [{"text": TEXT, "annotation_id": 1, "lead_time": 2, "mood": "sad"}], "label=NAME"),
        (
            "",
            [
                {
                    "messages": [
                        {"role": "user", "content": "?"},
                        {"role": "assistant", "content": OTHER},
                    ]
                }
            ],
            "replies such as .* are prose",
        ),
        ("a.csv", f"text,start,end,label\n{TEXT},0,3,PER\n{TEXT},9,17,LOC\n", "as a span does"),
        ("a.csv", "text,label\nAnn,B-PER\nleft,O\n", "each row is one word"),
        ("", [{"tokens": TOKENS, "ner_tags": [1, 0, 3, 4]}] * 2, "give tags by name"),
        ("", [{"text": TEXT, "spans": PLACES, "_view_id": "ner", "answer": "accept"}], "annotated"),
        ("a.conll", "Ann (PER*)\nleft *\n", "no column holds tags"),
        ("a.ann", "T1\tPER 0 3\tAnn\n", "name the folder"),
        ("a.xml", '<?xml version="1.0"?>\n<doc>Ann left</doc>\n', "XML"),
    ],
)
def test_annotations_that_cannot_be_read_are_refused(save, name, content, cause):
    with pytest.raises(InputError, match=cause):
        open_items(save(content, name))


def test_texts_with_other_annotations_beside_them_are_not_classes(save, tmp_path):
    for name in ("1.txt", "1.json", "2.txt", "2.json"):
        save(TEXT, name)
    with pytest.raises(InputError, match="only brat's"):
        read_examples(tmp_path)


@pytest.mark.parametrize("first", ["Sentence: 1", ""])
def test_a_sheet_with_a_row_for_each_word(save, first):
    tags = ["B-PER", "O", "B-LOC", "I-LOC"]
    ids = ["Sentence: 1", first, first, first]
    rows = "".join(
        f"{n},{word},NNP,{tag}\n" for n, word, tag in zip(ids, TOKENS, tags, strict=True)
    )
    assert spans_in(save(f"Sentence #,Word,POS,Tag\n{rows}{rows.replace('1', '2')}")) == [SPANS] * 2


def test_tags_after_a_slash(save):
    assert spans_in(save("Ann/B-PER left/O New/B-LOC York/I-LOC\n", "a.txt")) == [SPANS]


def test_brat_from_windows_with_a_broken_document(tmp_path, save, caplog):
    shutil.copytree(SAMPLES / "brat_standoff", tmp_path / "train")
    save("Go\r\nto Leeds now", "train/note_2.txt")
    save("T1\tPlace 7 12\tLeeds\r\n", "train/note_2.ann")
    save("T1\tPerson 0 4;14 22\tPiet repaired\n", "train/note_4.ann")
    found = spans_in(tmp_path)
    assert (len(found), found[1]) == (3, [("Leeds", "Place")])
    assert "row 4: skipped: a span says 'Piet repaired'" in caplog.text
    examples = read_examples(SAMPLES / "brat_standoff", task="relation")
    assert (examples.items[0]["tail"], examples.labels) == ("Kestrel Rowing Club", ["Member"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_brat_document_counts_in_its_own_way(tmp_path, save, encoding):
    starts = {"a": ("\n", 6), "b": ("\r\n", 7), "c": ("\r\n", 6), "d": ("\r\n", 8)}
    for name, (end, start) in starts.items():
        save(f"Go{end}to York now".encode("utf-8-sig" if start == 8 else encoding), f"{name}.txt")
        save(f"T1\tPlace {start} {start + 4}\tYork{end}".encode(encoding), f"{name}.ann")
    assert spans_in(tmp_path) == [[("York", "Place")]] * 4


def test_argilla_1_gives_only_validated_annotations(save):
    rows = [
        {"text": TEXT, "annotation": status, "annotation_agent": "u", "status": status}
        for status in ("Validated", "Discarded", "Edited")
    ]
    assert read_examples(save(rows)).labels == ["Validated"]


def test_a_reply_of_weight_0_is_no_label(save):
    replies = [
        {"role": "assistant", "content": "a", "weight": 0},
        {"role": "model", "content": "b"},
    ]
    rows = [{"messages": [{"role": "user", "content": TEXT}, reply]} for reply in replies]
    assert read_examples(save(rows)).labels == ["b"]


def test_a_batch_for_luis_gives_its_intents_first(save):
    spans = keyed("startCharIndex", "endCharIndex", "entityName", last=1)
    path = save([{"text": TEXT, "intentName": "travel", "entityLabels": spans}] * 2)
    assert read_examples(path).labels == ["travel"] * 2
    assert spans_in(path, task="extraction") == [SPANS] * 2


def test_an_unfilled_slot_is_neither_text_nor_a_text_without_spans(save, caplog):
    intent = {"name": "go", "slots": [{"name": "city"}], "samples": ["fly to {city}"]}
    alexa = json.dumps({"interactionModel": {"languageModel": {"intents": [intent]}}})
    assert read_examples(save(alexa, "en-US.json")).items == ["fly to city"]
    snips = "type: intent\nname: go\nutterances:\n  - to [to:city]\n  - to [to:city](York)\n---\n"
    path = save(f"{snips}type: entity\nname: city\nvalues: [York]\n", "a.yaml")
    assert read_examples(path).items == ["to to", "to York"]
    assert spans_in(path, task="extraction") == [[("York", "to")]]
    assert "'to [to:city]' has a slot" in caplog.text


def test_prodigys_links(save):
    head, child = keyed("start", "end", "label")
    child["label"] = None  # A plain word
    link = {"head": 0, "child": 3, "label": "left", "head_span": head, "child_span": child}
    rows = [
        {"text": TEXT, "relations": [link], "_task_hash": 1, "answer": a}
        for a in ("accept", "reject")
    ]
    examples = read_examples(save(rows), task="relation")
    assert examples.items == [{"text": TEXT, "head": "Ann", "tail": "New York"}]


def test_a_quote_settles_how_the_whole_file_counts(save):
    unquoted = {"text": "😍😍😍😍 Zoe was great", "spans": [[9, 12, "x"]]}
    for start, word in ((3, "Zoe"), (2, "was")):
        span = {"start": start, "end": start + 2, "label": "x", "text": "Al"}
        path = save([unquoted, {"text": "😍 Al", "spans": [span]}])
        assert spans_in(path) == [[(word, "x")], [("Al", "x")]]


def test_a_counting_that_nothing_settles_gets_a_notice(save, caplog):
    spans_in(save([{"text": "😍😍😍😍 Zoe was great", "spans": [[9, 12, "x"]]}]))
    assert "UTF-16 fits too" in caplog.text


def test_an_example_is_a_text_and_not_a_text_and_an_annotator(save, caplog):
    examples = read_examples(SAMPLES / "label_studio_annotators.csv", columns={"label": "topic"})
    assert (examples.labels, examples.skipped) == (["quality", "fit", "quality"], 1)
    assert "row 5: skipped: the annotators disagree" in caplog.text
    spans = keyed("start", "end", "label")
    rows = [
        {"text": text, "spans": own, "answer": "accept", "_annotator_id": person}
        for text, answers in {TEXT: [spans, spans[::-1]], f"{TEXT}.": [spans, []]}.items()
        for person, own in enumerate(answers)
    ]
    assert spans_in(save(rows)) == [SPANS]


def test_there_is_a_way_to_say_that_a_row_holds_nothing(save, caplog):
    rows = [{"id": 1, "text": TEXT, "label": own, "Comments": []} for own in (PLACES, "none", [])]
    assert spans_in(save(rows)) == [SPANS, []]
    assert "row 3: skipped: nothing is marked from here to the end" in caplog.text
    sheet = f'text,spans\n[Ann](PER) left,\nHi,none\nBo left,\n{TEXT},"{[[0, 3, "PER"]]}"\n'
    assert spans_in(save(sheet)) == [SPANS[:1], [], SPANS[:1]]
    assert spans_in(
        save("text,PER,spans\nAnn left,Ann,\nBo left,,\nHi,,[]\n"), task="extraction"
    ) == [SPANS[:1], []]


def test_a_broken_last_line_does_not_vouch_for_the_unread_rows_above_it(save):
    content = (SAMPLES / "doccano_unread_rows.jsonl").read_text().rstrip()[:-5]
    assert len(spans_in(save(content, "a.jsonl"))) == 4


def test_doccanos_unread_rows_are_not_rows_without_labels(save):
    rows = [{"id": 1, "text": TEXT, "label": own, "Comments": []} for own in ([], ["a"], [], [])]
    assert read_examples(save(rows), multi_label=True).labels == [[], ["a"]]


def test_a_short_value_is_found_only_as_itself():
    found = spans_in(SAMPLES / "short_field_values.csv", columns={"fields": "state,quantity"})
    assert [[words for words, _ in spans] for spans in found] == [
        *(["5", "IN"], ["2", "OR"], ["3", "ME"], ["40", "NV"])
    ]


def test_turkish_needs_no_flag():
    assert read_examples(SAMPLES / "turkish_cp1254.csv").items[1] == "Faturada yanlış tutar var"


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (
            "text,company,date,total\nAcme billed 12 on 3 May,Acme,3 May,12\n",
            "fields=company,date,total",
        ),
        (
            f"article,summary,label\n{OTHER} now,{OTHER},true\n",
            "--column premise=article --column hypothesis=summary",
        ),
    ],
)
def test_the_advice_names_fields_or_pairs(save, content, advice):
    with pytest.raises(InputError, match=advice):
        read_examples(save(content))


def test_repeated_notices_are_summed_up_and_a_rare_one_stands_out(save, capsys):
    rows = [{"text": f"Bo{'b' * n}by's here", "spans": [[0, 2, "x"]]} for n in range(90)]
    rows.insert(70, {"text": TEXT, "spans": [[9, 17, "x"], [13, 17, "y"]]})
    assert main(["check", str(save(rows))]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 5
    assert "row 71: left out the 'y'" in lines[3] and "(and 86 more like it)" in lines[4]
