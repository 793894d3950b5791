import pytest

from ufo_jax.text.names import plain_words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lostOrStolenCard", "lost or stolen card"),
        ("dateOfBirth", "date of birth"),
        ("IsPartOf", "is part of"),
        ("payInToAccount", "pay in to account"),
        ("OnHold", "on hold"),
        ("topUpByCard", "top up by card"),
        ("userIdMissing", "user id missing"),
        ("openAnAccount", "open an account"),
        ("bookATable", "book a table"),
        ("changePINAtATM", "change PIN at ATM"),
        ("HTTPError", "HTTP error"),
        ("exportPDFs", "export PDFs"),
        ("tier2Support", "tier2 support"),
        ("großeÄnderung", "große änderung"),
        ("iPhoneRepair", "iPhone repair"),
    ],
)
def test_humps_become_spaces(name, words):
    assert plain_words(name) == words


@pytest.mark.parametrize(
    "name",
    ["iPhone", "eBay", "McCoy", "PhD", "IoT", "iOS", "B2B", "MySQL", "NoSQL", "DDoS", "WeChat"],
)
def test_names_and_acronyms_stay(name):
    assert plain_words(name) == name
