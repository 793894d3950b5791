from unittest import mock

import pytest

from ufo_jax import UFOEntail, tasks
from ufo_jax.text import language
from ufo_jax.text.language import looks_foreign

FOREIGN = [
    "Ich habe meine Karte verloren.",
    "Mi paquete no ha llegado todavía.",
    "Где моя посылка?",
    "我的包裹还没到。",
    "لم يصل طلبي بعد",
]
NOT_FOREIGN = [
    "My parcel has not come.",
    "My name is 王伟 and I need a refund",
    "Can I get an actual card",
    "ok",
    "",
    "SKU 123",
    "asdf qwer",
    "Ludwig van Beethoven",
    "José María García López",
    "def f(x): return x[0] + 1",
    "half an emoji \ud83d\nand a \x00",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_one_foreign_sentence_is_enough(text):
    assert looks_foreign([text])


@pytest.mark.parametrize("text", NOT_FOREIGN, ids=ascii)
def test_english_names_and_codes_are_not_foreign(text):
    assert not looks_foreign([text])
    assert not looks_foreign([text] * 50)


def test_the_majority_of_all_the_texts_decides():
    english = ["My parcel has not come."]
    assert looks_foreign(english * 100 + FOREIGN * 100)
    assert not looks_foreign(FOREIGN * 20 + english * 500)
    assert not looks_foreign([])


@pytest.mark.parametrize("fails", ["to load", "to classify"])
def test_a_detector_that_raises_never_stops_a_fit(tiny_model, monkeypatch, caplog, fails):
    detector = mock.Mock()
    broken = detector if fails == "to load" else detector.return_value.classify
    broken.side_effect = ValueError("Unable to avoid copy")
    monkeypatch.setattr(language, "_detector", detector)
    labels = ["card", "parcel", "parcel", "parcel", "card"]
    model = UFOEntail(tasks.Classification("{}"), tiny_model).fit(FOREIGN, labels)
    assert set(model.predict(FOREIGN)) <= set(labels)
    assert broken.called
    assert "English" not in caplog.text
