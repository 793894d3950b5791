import re

import numpy as np
import pytest
from tokenizers import Tokenizer as Backend
from tokenizers import models, pre_tokenizers, processors

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.data.tokens import Tokenizer
from ufo_jax.text.phrases import phrases
from ufo_jax.text.words import words_of

CONTACTS = [
    "Call [Maria Lopez](name) on [555-201-7788](phone) before [3/14/2024](date).",
    "[John Carter](name) was born on [12/05/1987](date).",
    "My number is [(415) 555-0132](phone), thanks.",
    "Please ring [020 7946 0958](phone) and ask for [Priya Nair](name).",
    "The meeting with [Tom Becker](name) moved to [2023-11-02](date).",
    "Reach me at [+1 212 555 0187](phone) after [June 5, 2022](date).",
    "[Aisha Khan](name) signed the form on [7/1/2021](date).",
    "Text [646-555-0110](phone) if the parcel is late.",
    "We will see [Li Wei](name) on [4 March 2020](date).",
    "Contact [Sara Olsen](name): [312.555.0149](phone)",
    "Thanks for your help with the order.",
    "Our office line is [800-555-0199](phone) until [10/31/2025](date).",
]


def fitted(base, marked):
    texts, spans = [], []
    for text in marked:
        spans.append([])
        while mark := re.search(r"\[([^]]*)\]\((\w+)\)", text):
            spans[-1].append((mark.start(), mark.start() + len(mark[1]), mark[2]))
            text = text.replace(mark[0], mark[1], 1)
        texts.append(text)
    return UFOEntail(tasks.Extraction(), base).fit(texts, spans)


def found(model, text, least=0.0):
    return [span["text"] for span in model.predict([text])[0] if span["confidence"] >= least]


def test_lines_and_other_numbers_on_the_real_model(download):
    download("small")
    model, names = fitted("small", CONTACTS), ["Anna Berg", "Carlos Diaz", "Emma Fox"]
    assert found(model, "Attendees:\n" + "\n".join(names), 0.5) == names
    assert found(model, "The request id is 550e8400-e29b-41d4-a716-446655440000.", 0.5) == []
    assert found(model, "The book's ISBN is 978-3-16-148410-0.", 0.5) == []
    assert found(model, "It ended 3/4.", 0.5) == []
    assert found(model, "Dial (212) 555-7000 on 2024-01-15", 0.5) == [
        "(212) 555-7000",
        "2024-01-15",
    ]
    assert found(model, "See you on May 5.") == ["May 5"]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " \n\n", "\u2028"])
def test_a_span_crosses_a_line_only_if_an_example_s_does(tiny_model, line_break, tmp_path):
    text = f"ask Ann{line_break}Lee now"
    fitted(tiny_model, ["ask [Ann Lee](name) now"]).save(tmp_path)
    assert found(ufo_jax.load(tmp_path), text) == ["Ann", "Lee"]
    assert found(fitted(tiny_model, ["ask [Ann\nLee](name) now"]), text) == [text[4:-4]]


def test_a_model_saved_without_shapes_answers_as_it_did(tiny_model, tmp_path):
    fitted(tiny_model, ["ask [Ann Lee](name) now"]).save(tmp_path)
    model = ufo_jax.load(tmp_path)
    tagger = model._model.terms["tagger"]
    assert tagger.shapes[0].shapes == ["a-a"]
    older = {name: value for name, value in vars(tagger).items() if name != "shapes"}
    model._model.terms["tagger"] = type(tagger)(**older)
    assert found(model, "ask Ann\nLee now") == ["Ann\nLee"]


def test_a_zero_shot_phrase_ends_with_its_line():
    assert list(phrases(words_of("Anna Berg\nCarlos Diaz"))) == [(0, 2), (2, 4)]


def test_a_marker_that_a_text_spells_stays_text(tmp_path):
    pieces = ["[UNK]", "[CLS]", "[SEP]", *"[SEP]ab"]  # As in a SentencePiece vocabulary
    backend = Backend(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens(pieces[:3])
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    backend.save(str(tmp_path / "tokenizer.json"))
    ids, offsets = Tokenizer(tmp_path).encode_with_offsets("a [SEP] b")
    assert [pieces[id] for id in ids] == list("a[SEP]b")
    assert np.array_equal(offsets[[0, -1]], [[0, 1], [8, 9]]) and len(offsets) == len(ids)
