"""The manual's examples run, and print what it shows."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from truelift.cli.arguments import options_of, parser
from truelift.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = ["README.md", "docs/tutorial.md", "docs/api.md"]


def blocks(page):
    return re.findall(
        r"^```(\w+)(?: (\S+))?\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    """`console` blocks hold commands and some of their output. A named block is saved as a file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    names, ran = {}, 0
    for language, file, text in blocks(ROOT / page):
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
            ran += 1
        elif language == "console":
            for example in text.replace("\\\n", "").split("$ ")[1:]:
                command, *shown = example.splitlines()
                program, *arguments = shlex.split(command)
                if program == "cd":
                    monkeypatch.chdir(*arguments)
                    continue
                capsys.readouterr()
                assert main(arguments) == 0, command
                printed = capsys.readouterr().out
                assert [
                    line for line in shown if line.strip() != "..." and line not in printed
                ] == []
                ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_and_other_examples_parse(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    for language, _, text in blocks(page):
        if language == "toml":
            tomllib.loads(text)
        elif language == "python":
            compile(text, page.name, "exec")


def test_every_option_is_in_the_reference():
    options = {option for each in options_of(parser()).values() for option in each}
    reference = (ROOT / "docs" / "commands.md").read_text()
    assert {option for option in options - {"--help"} if f"`{option}" not in reference} == set()
