import pytest

from ufo_jax.inference.field_forms import FieldForm, Sample
from ufo_jax.text.amounts import amount
from ufo_jax.text.patterns import PATTERNS, matches
from ufo_jax.text.values import Document
from ufo_jax.text.words import joined, words_of

BILL = (
    "HARBOUR PRINT Ltd.\n12 Mill\nLane\n04/05/2018 or 3. März 2021\n"
    "Ref AB-1O42, 5 in box\n1,200.00 12.5 4.60"
)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("harbour  print ltd", "HARBOUR PRINT Ltd"),
        ("Harbor Print", "HARBOUR PRINT"),
        ("12, Mill Lane", "12 Mill Lane"),
        ("2018-05-04 00:00:00", "04/05/2018"),
        ("2021-03-03", "3. März 2021"),
        ("AB-1042", "AB-1O42"),
        ("43224", "04/05/2018"),
        ("1.20E+03", "1,200.00"),
        ("1200", "1,200.00"),
        ("$4.6", "4.60"),
        ("5", "5"),
        ("4.80", None),
        ("13 Mill Lane", None),
        ("2018-05-06", None),
        ("IN", None),
        ("Oakline Freight", None),
    ],
)
def test_a_value_is_found_however_it_was_typed(typed, written):
    document = Document(BILL)
    assert list(map(document.written, document.places(typed))) == [written] * bool(written)


@pytest.mark.parametrize(
    ("typed", "written", "value"),
    [
        ("03/04/2020", "03/04/2020", None),
        ("25/04/2020", "25/04/2020", "2021-06-05"),
        ("04/25/20", "04/25/20", "2021-05-06"),
        ("2020-03-04", "03/04/2020", "2021-05-06"),
    ],
)
def test_the_examples_settle_a_date_that_reads_two_ways(typed, written, value):
    form = FieldForm.of([Sample(typed, written, 5, 0)], 0)
    assert form.parsed("05/06/2021") == {"value": value}
    assert form.parsed("June 5, 2021") == {"value": "2021-06-05"}
    assert form.parsed("soon") == {"value": None}


def test_amounts():
    written = ["RM 21.00", "$1,200", "1.234,56 €", "(4.60)", "1.200", "ten"]
    assert list(map(amount, written)) == [21, 1200, 1234.56, -4.6, None, None]
    assert FieldForm.of([Sample("4,60", "4,60", 3, 0)], 0).parsed("1.200") == {"value": 1200}
    assert FieldForm.of([Sample("5208", "5208", 1, 0)], 0).parsed("77310") == {}


@pytest.mark.parametrize(
    ("written", "pattern"),
    [
        ("josé@example.de", "email"),
        ("www.example.org/a?b=1", "url"),
        ("BE68 5390 0754 7034", "iban"),
        ("192.168.10.254", "ip"),
        ("0-306-40615-2", "isbn"),
        ("4111-1111-1111-1111", "card"),
        ("3 May 2020", "date"),
        ("(415) 555-0132", "phone"),
        ("030 640 6152", "phone"),  # It has an ISBN's check digit.
    ],
)
def test_patterns(written, pattern):
    words = words_of(f"See {written} then.")
    found = [(joined(words[a:b]), list(PATTERNS)[kind]) for a, b, kind in matches(words)]
    assert found == [(written, pattern)]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$2 million", 2e6),
        ("$300k", 3e5),
        ("€3.2bn", 3.2e9),
        ("12.50 EUR", 12.5),
        ("12.50 euros", 12.5),
        ("K 12.50", 12.5),
        ("5 m", None),
        ("€2 miljoen", None),
    ],
)
def test_an_amount_keeps_its_scale_or_has_no_value(written, value):
    assert amount(written) == value


def test_the_examples_give_a_two_digit_year_its_century():
    assert Document("Born 25/03/55").places("1955-03-25")
    assert not Document("Born 25/03/2055").places("1955-03-25")
    form = FieldForm.of([Sample("1955-03-25", "25/03/55", 5, 0)], 0)
    values = [form.parsed(day)["value"] for day in ("04/07/62", "04/07/01", "04/07/2062")]
    assert values == ["1962-07-04", "2001-07-04", "2062-07-04"]
