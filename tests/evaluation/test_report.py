from html.parser import HTMLParser

from ufo_jax.evaluation.display import printable
from ufo_jax.evaluation.report import render_report
from ufo_jax.evaluation.summary import Outcome, summarise


class Page(HTMLParser):
    def __init__(self, outcomes, name="model"):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.source = render_report(summarise(outcomes), model=name, file=name, adapted=True)
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text.append(data)


def test_markup_in_texts_labels_and_names_stays_text():
    text, label = "<script>alert(1)</script> $rows", '"><img src=x>'
    page = Page([Outcome(1, text, [label, "b"], label, "b", 0.9, "b")], name="<iframe>")
    assert not {"script", "img", "iframe", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert {text, label} <= set(page.text)


def test_the_page_grows_with_the_occupied_cells_not_the_square_of_the_labels():
    labels = [f"label {index}" for index in range(500)]
    page = Page([Outcome(1, "text", labels, label, label, 0.9, label) for label in labels])
    assert page.tags.count("rect") == 500
    assert len(page.source) < 400_000


def test_errors_show_every_part_of_their_item():
    page = Page([Outcome(7, ("It rains.", "It is dry."), ["yes", "no"], "no", None, 0, "no")])
    assert {"7", " It rains.", " It is dry.", "(no answer)"} <= set(page.text)


def test_multi_label_has_a_reliability_plot_but_no_matrix():
    page = Page([Outcome(1, "text", ["a", "b"], ["a", "b"], ["a"], 0.7, [])])
    assert page.tags.count("svg") == 2 and "rect" not in page.tags
    assert "a | b" in page.text


def test_each_class_has_a_curve_and_the_commonest_class_stays_text():
    rows = [("<b>", 0.9), ("b", 0.8), ("<b>", 0.6)]
    page = Page(
        [
            Outcome(1, "t", ["<b>", "b"], y, "<b>", p, "b", scores={"<b>": p, "b": 1 - p})
            for y, p in rows
        ]
    )
    assert page.tags.count("polyline") == 3 and "b" not in page.tags
    assert {"always answering <b>", "From 0.600: recall 100.0%, precision 66.7%"} <= set(page.text)


def test_control_characters_are_spelled_out():
    assert printable("é\x1b[2J\n\x9b\u202e\ud800") == r"é\x1b[2J\n\x9b\u202e\ud800"
    assert printable("abcdef", 4) == "abc…"
