import pytest

from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_examples

CLEAN = 'text,label\n"Paid twice, at the café",billing\nWhere’s my box?,shipping\n'
EXPECTED = [("Paid twice, at the café", "billing"), ("Where’s my box?", "shipping")]


def pairs(path, **settings):
    return [(row.item, row.label) for row in open_items(path, **settings)]


@pytest.mark.parametrize("name", ["rows.csv", "rows.txt"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,\n \n"),
        CLEAN.replace("text,label", " Sentence ,CATEGORY"),
        CLEAN.rstrip() + "\x1a",
        CLEAN.replace("twice", "twi\0ce"),
        "Tickets, March\n\nExported by,Ann\n" + CLEAN,
        "Review\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("é", "e\u0301").replace(" ", "\xa0").replace("billing", "\u200bbilling"),
        CLEAN.replace("billing\n", "billing\n\ufefftext,label\n"),
        "sep=;\ntext;label\nPaid twice, at the café;billing\nWhere’s my box?;shipping\n",
        'text , label\n "Paid twice, at the café" , billing \nWhere’s my box? ,\xa0shipping\n',
        "\tlabel\ttext\n0\tbilling\tPaid twice, at the café\n1\tshipping\tWhere’s my box?\n",
    ],
)
def test_each_way_of_saving_reads_as_the_clean_file(save, content, name):
    assert pairs(save(content, name)) == EXPECTED


def test_cells_are_not_retyped(save):
    cells = ["NA", "007", "1.0", "TRUE", "null", "1e5", "</s>", "=SUM(A1)", "a\u2028b\x0cc"]
    path = save("text,label\n" + "".join(f"{cell},{cell}\n" for cell in cells))
    assert pairs(path) == [(cell, cell) for cell in cells]


def test_quoted_commas_quotes_and_line_breaks_stay_in_their_cell(save):
    path = save('text,label\r\n"One, ""two""\r\n\r\nthree",a\r\nA 5" nail,b\r\n')
    assert pairs(path) == [('One, "two"\n\nthree', "a"), ('A 5" nail', "b")]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "plain", "last"],
        ['"Opened here', "plain", 'a nail of 5"'],
        ['"Stop," he said', '"Opened', '"Again'],
    ],
)
@pytest.mark.parametrize("line", ["{}\t{}\n", "{1}\t{0}\n"])
def test_a_stray_quote_in_tsv_stays_in_its_row(save, texts, line):
    content = line.format("text", "label") + "".join(line.format(text, "a") for text in texts)
    assert pairs(save(content, "rows.tsv")) == [(text, "a") for text in texts]


def test_spreadsheet_quoting_in_tsv_is_undone(save):
    path = save('label\ttext\na\t"Say ""hi"""\nb\t"one\ntwo"\nc\t"x\ty"\n', "rows.tsv")
    assert pairs(path) == [('Say "hi"', "a"), ("one\ntwo", "b"), ("x\ty", "c")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('"open,b', "a quote opens"),
        ("Hello, world,b", "this row has 3 cell"),
        ("Hello, world,", "this row has 3 cell"),
        ("short", "this row has 1 cell"),
    ],
)
@pytest.mark.parametrize("last", ["last", '"last"'])
def test_a_broken_row_costs_that_row_and_names_its_line(save, row, message, last):
    rows = list(open_items(save(f'text,label\n"two\nlines",a\n{row}\n{last},c\n')))
    assert [row.item for row in rows] == ["two\nlines", None, "last"]
    assert rows[1].problem.startswith(message) and rows[1].problem.endswith("(line 4)")
    with pytest.raises(InputError, match=f"rows.csv, line 2: {message}"):
        pairs(save(f"text,label\n{row.replace('world,', 'world,x')}\n"))


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(
    "line", [b'{"text": "cut', b"7", b'{"text": "\\ud83d"}', b'{"text": "\xe9"}']
)
def test_a_broken_line_of_json_costs_that_line(save, line, place):
    lines, items = [b'{"text": "fine"}'] * 3, ["fine"] * 3
    lines.insert(place, line)
    items.insert(place, None)
    rows = list(open_items(save(b"\n".join(lines), "rows.jsonl")))
    assert [row.item for row in rows] == items
    assert f"(line {place + 1})" in rows[place].problem


def test_windows_1252_that_starts_late_is_read(save, caplog):
    path = save(("text,label\n" + "plain,a\n" * 3000 + "café,b\n").encode("cp1252"))
    assert pairs(path)[-1] == ("café", "b")
    assert "line 3002: read as Windows-125" in caplog.text


def test_a_late_byte_in_another_encoding_costs_its_row(save, monkeypatch):
    monkeypatch.setattr("ufo_jax.files.limits.FILE_SAMPLE_BYTES", 1000)
    start = ("text,label\n" + "plain,a\n" * 3000 + "café,a\n").encode()
    assert pairs(save(start))[-1] == ("café", "a")
    last = list(open_items(save(start + "café,b\n".encode("cp1252"))))[-1]
    assert last.item is None and "--encoding" in last.problem and "line 3003" in last.problem


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Przesyłka nie dotarła", "cp1250"),
        ("배송이 늦어요", "cp949"),
        ("привет", "cp1251"),
        ("café", "mac_roman"),
        ("こんにちは、元気？＝", "shift_jis"),
    ],
)
def test_other_encodings_are_read_when_named_and_ask_for_it_otherwise(save, caplog, text, encoding):
    path = save(f"text,label\n{text},a\n".encode(encoding))
    assert (pairs(path, encoding=encoding), caplog.text) == ([(text, "a")], "")
    try:
        pairs(path)
        message = caplog.text
    except InputError as error:
        message = str(error)
    assert "line 2" in message and "--encoding" in message


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Przesyłka nie dotarła", "cp1250"),
        ("배송이 늦어요", "cp949"),
        ("привет", "cp1251"),
        ("Faturada yanlış tutar var", "cp1254"),
        ("荷物がまだ届いていません", "euc_jp"),
    ],
)
def test_a_detected_code_page_is_shown_with_its_flag(save, caplog, text, encoding):
    assert pairs(save(f"text,label\n{text},a\n".encode(encoding))) == [(text, "a")]
    assert all(part in caplog.text for part in ("line 2: read as", text, "--encoding"))


def test_an_empty_text_keeps_its_row_and_an_empty_row_does_not(save):
    rows = list(open_items(save("id,text\n1,first\n,\n\n2, \n3,last\n")))
    assert [(row.number, row.item) for row in rows] == [(1, "first"), (2, None), (3, "last")]
    assert "text cell is empty" in rows[1].problem
    assert rows[1].cells == {"id": "2", "text": " "}


def test_one_column_keeps_commas_and_empty_texts(save):
    rows = open_items(save('text\nHello, world\n""\n"a\nb"\n'))
    assert [row.item for row in rows] == ["Hello, world", None, "a\nb"]


def test_plain_text_is_one_row_a_line(save):
    texts = ['[urgent] "Call me', "", "message", "Well, comment, then", "{odd}\ttab"]
    rows = list(open_items(save("\n".join(texts) + "\n\n\n", "texts.txt")))
    assert [row.item for row in rows] == [text or None for text in texts]
    assert [row.number for row in rows] == [1, 2, 3, 4, 5]


def test_plain_text_that_looks_like_a_table_gets_a_notice(save, caplog):
    assert next(iter(open_items(save("x\ty\n1\t2\n3\t4\n", "rows.txt")))).item == "x\ty"
    assert "tabs included" in caplog.text


@pytest.mark.parametrize("name", ["rows.csv", "rows.txt"])
@pytest.mark.parametrize("label", ["billing", "question"])
def test_a_missing_header_is_named_as_the_cause(save, name, label):
    with pytest.raises(InputError, match="no header"):
        read_examples(save(f"Why was I charged twice,{label}\nIt broke,comment\n", name))


@pytest.mark.parametrize("mark", [", ", "; ", " | "])
def test_short_lines_with_a_usual_name_in_them_are_not_a_table(save, mark):
    texts = [f"Hello{mark}question", f"Thanks{mark}bye", f"Sorry{mark}no"]
    assert [row.item for row in open_items(save("\n".join(texts), "texts.txt"))] == texts
