"""The page in Chromium, used as a person would."""

import contextlib
import csv
import os
import threading

import pytest
from playwright.sync_api import expect

import ufo_jax
from tests.labelling.browser import EXECUTABLE, chromium
from tests.labelling.helpers import CLASSES, TICKETS, named_labels, write_rows
from ufo_jax.serving import server
from ufo_jax.serving.labelling import build_app

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not EXECUTABLE:
        stop = pytest.fail if os.environ.get("UFO_JAX_REQUIRE_BROWSER") else pytest.skip
        stop("install Chromium, or name it in UFO_JAX_BROWSER, to test the page")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, opened):
    """Serves a file and opens its page, on which no script may fail or call another site."""
    faults = []
    with contextlib.ExitStack() as held:

        def open_page(file, **flags):
            bench, listener = opened(file, **flags), server.reserve("127.0.0.1", 0)
            url, running = server.listen(listener), server.Server(build_app(bench.shop), listener)
            (thread := threading.Thread(target=running.run_until_stopped)).start()
            held.callback(thread.join)
            held.callback(setattr, running, "should_exit", True)
            page = held.enter_context(browser.new_context()).new_page()
            page.on("pageerror", faults.append)
            page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
            page.goto(url)
            return page, bench

        yield open_page
    assert faults == []


def press(page, key, labelled):
    page.keyboard.press(key)
    expect(page.locator("#standing strong").first).to_have_text(str(labelled))


def test_from_no_classes_to_a_saved_model_by_keyboard(visit, tickets, tmp_path):
    page, bench = visit(tickets)
    expect(page.locator(".group")).not_to_have_count(0)
    for name in CLASSES:
        page.keyboard.press("n")
        page.keyboard.type(f"{name}\n")
        expect(page.get_by_label(f"Edit {name}")).to_be_visible()

    page.keyboard.type("/charged\n")
    hits = [text for text in TICKETS if "charged" in text.lower()]
    expect(page.locator(".list li")).to_have_count(len(hits))
    page.get_by_label("Select all").press("Space")
    press(page, str(1 + CLASSES.index("billing")), len(hits))
    expect(page.locator(".list .chip")).to_have_text(["billing"] * len(hits))

    page.keyboard.press("Shift+L")
    expect(page.locator(".badge")).to_have_text("Drawn at random")
    first = page.inner_text(".text")
    press(page, "1", len(hits) + 1)
    press(page, "u", len(hits))
    expect(page.locator(".text")).to_have_text(first)
    page.keyboard.press("s")
    expect(page.locator("#last")).to_contain_text("Skipped")
    for count in range(1, 15):
        text = page.inner_text(".text")
        press(page, str(1 + CLASSES.index(TICKETS[text])), len(hits) + count)
        assert named_labels(bench)[text] == [TICKETS[text]]

    page.keyboard.press("Shift+P")
    expect(page.locator(".shares tr")).to_have_count(len(CLASSES))
    expect(page.locator(".verdict")).to_be_visible()
    page.keyboard.press("Shift+R")
    page.get_by_text("Skipped", exact=True).press("Enter")
    expect(page.locator(".list .line")).to_have_text([first])

    page.keyboard.press("Shift+F")
    page.get_by_text("Fit and save the model").press("Enter")
    expect(page.get_by_text("Answer every row")).to_be_enabled()
    page.get_by_text("Answer every row").press("Enter")
    with page.expect_download() as download:
        page.get_by_text("Download the answers").press("Enter")
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 1 + len(TICKETS)
    assert list(ufo_jax.load(tmp_path / "out").classes_) == CLASSES


def test_spans_by_mouse_and_keys_count_code_points(visit, tmp_path):
    text = "😀𝒜 <img src=x onerror=oops()> Zoë flew to New York"
    file = write_rows(tmp_path / "texts.csv", [text])
    page, bench = visit(file, task="extraction", label=["<i>person</i>", "city"])
    expect(page.locator(".text")).to_have_text(text)
    page.get_by_text("New", exact=True).drag_to(page.get_by_text("York", exact=True))
    page.keyboard.press("2")
    for key in [*["ArrowLeft"] * 2, "1", "Backspace", "ArrowLeft", "ArrowLeft", "1"]:
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_text(["Zoë", "New York"])
    assert page.locator("main img, main i, aside i").count() == 0
    press(page, "Enter", 1)
    (marks,) = bench.question.ledger.labels.marked().values()
    assert {text[start:end] for _, start, end in marks} == {"Zoë", "New York"}
    expect(page.get_by_text("Every text is labelled")).to_be_visible()


def test_several_questions_by_keyboard_to_one_model(visit, tmp_path):
    file = write_rows(tmp_path / "texts.csv", list(TICKETS)[:4])
    asked = {"topic": {"label": ["pay", "post"]}, "mood": {"label": ["calm", "cross"]}}
    page, _ = visit(file, question=asked)
    for name, keys in ("topic", "121"), ("mood", "21"):
        expect(page.locator(".asking")).to_have_text(name)
        expect(page.locator("#classes span")).to_have_text(asked[name]["label"])
        for count, key in enumerate(keys, 1):
            press(page, key, count)
        page.keyboard.press("Shift+Q")
    expect(page.locator(".asking")).to_have_text("topic")
    expect(page.locator("#questions button small")).to_have_text(["3", "2"])
    page.keyboard.press("Shift+F")
    page.get_by_text("Fit and save the model").press("Enter")
    expect(page.get_by_text("It has learnt from 5 labels")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download the labels").press("Enter")
    header, *rows = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert header == ["text", "topic", "mood"]
    assert [row[1:] for row in rows] == [["pay", "cross"], ["post", "calm"], ["pay", ""]]
    assert list(ufo_jax.load(tmp_path / "out").predict(["Hello"])[0]) == ["topic", "mood"]


def test_a_label_that_was_not_saved_is_not_shown_as_given(visit, tmp_path):
    file = write_rows(tmp_path / "texts.csv", ["long " * 3000, "wide " * 3000])
    page, bench = visit(file, multi_label=True, label=["a", "b", "c"])
    text, database = page.inner_text(".text"), bench.question.ledger._database
    database.execute("PRAGMA max_page_count = 1")
    page.keyboard.type("1323\n")
    expect(page.locator("#alerts")).to_contain_text("this was not saved")
    expect(page.locator("#standing")).to_have_text("0 of 2 labelled")
    assert page.inner_text(".text") == text
    database.execute("PRAGMA max_page_count = 1000")
    press(page, "Enter", 1)
    expect(page.locator("#alerts")).not_to_contain_text("not saved")
    page.reload()
    expect(page.locator("#classes small")).to_have_text(["1", "1", "0"])

    page.get_by_label("Edit a").click()
    page.get_by_text("Merge into").click()
    expect(page.locator("#classes span")).to_have_text(["b", "c"])
    page.context.set_offline(True)
    expect(page.locator("#alerts")).to_contain_text("The command has stopped")
