"""Users' text stays text."""

import csv
import io
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from presenting.documents import LABELS, document, full, headline, row, with_awkward_labels

from truelift.presenting import export, markdown, notebook, page, terminal


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, *(name for name, _ in attributes)))

    def handle_data(self, data):
        self.text += data


def from_markdown(made):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.render(made))


@pytest.mark.parametrize("render", [page.render, notebook.render, from_markdown])
def test_labels_are_text(render):
    parsed = Parsed(render(with_awkward_labels()))
    assert all(label in parsed.text for label in LABELS)
    assert "script" not in {tag[0] for tag in parsed.tags}


@pytest.mark.parametrize("render", [page.render, notebook.render, from_markdown])
@pytest.mark.parametrize(
    "label",
    [
        *LABELS,
        *['" onclick="x', "</style><b>", "&amp;", "{{ 1 }}", "**a** _b_ `c` ~~d~~", "a\\|b\\"],
        *["[a](b)", "![a](b)", "# a", "- a", "1. a", "---", "> a"],
    ],
)
def test_a_label_changes_no_structure(render, label):
    def parse(name):
        made = full([name], ["control", name], [name])
        made["notes"], made["experiment"]["slug"] = [name], name
        made["trends"][0]["time_unit"] = name
        made["checks"], made["experiment"]["config"] = [], {}  # shown as JSON, with its escapes
        return Parsed(render(made))

    plain, awkward = parse("plainlabel"), parse(label)
    assert awkward.tags == plain.tags
    assert awkward.text == plain.text.replace("plainlabel", label)


def test_the_terminal_prints_labels_as_they_are():
    text = terminal.render(with_awkward_labels())
    assert all(label in text for label in LABELS)


@pytest.mark.parametrize("render", [page.render, notebook.render, markdown.render, terminal.render])
def test_control_characters_are_spelt_out(render):
    label = "a\x1b[2J\x9b\u202e\ud800\r\nb"
    text = render(document({"config": {label: 1}}, headlines=[headline(label, 0.1)]))
    assert not {"\x1b", "\x9b", "\u202e", "\ud800", "\r"} & set(text)
    assert "x1b" in text


def test_csv_has_no_formulas_and_keeps_numbers():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "\t=1", "-1+1"]
    harmless = ["-1", "a=b", 'say "a", b', "o'brien", "größe"]
    rows = [row(text, text, point=-1.5) for text in formulas + harmless]
    read = list(csv.DictReader(io.StringIO(export.to_csv(export.to_arrow(rows)).decode())))
    assert [each["branch"] for each in read] == [f"'{text}" for text in formulas] + harmless
    assert {(each["point"], each["lower"]) for each in read} == {("-1.5", "")}
    assert rows[0]["branch"] == "=1+1"
