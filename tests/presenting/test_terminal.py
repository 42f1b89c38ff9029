import io
import subprocess
import sys

import pytest
from presenting.documents import check, document, effect, estimate, full, headline
from rich.cells import cell_len

from truelift.presenting import terminal


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(made, file):
    terminal.show(made, file)
    return file.getvalue()


def in_units(size):
    return {"difference": estimate(size, size / 1e12 + 1), "relative_uplift": estimate()}


@pytest.mark.parametrize("name", ["m", "very_long_name_" * 9, "売上高" * 20, "two words " * 12])
@pytest.mark.parametrize("value", [effect(0.1), effect(12345.0), in_units(-9e12)])
def test_lines_fit_80_columns(name, value):
    made = document(
        {"slug": name},
        headlines=[headline(name, 0.1, effect=value, raw=value), headline("short", 0.0)],
        checks=[check("sample_ratio", "fail", message=name, remedy=name)],
    )
    assert max(map(cell_len, terminal.render(made).splitlines())) <= 80


def test_colour_only_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert shown(full(), io.StringIO()) == terminal.render(full()) + "\n"
    assert "\x1b[" in shown(full(), Terminal())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown(full(), Terminal())


@pytest.mark.parametrize(("encoding", "name"), [("ascii", r"caf\xe9"), ("cp1252", "café")])
def test_a_console_without_utf8(encoding, name):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    terminal.show(full(["café", "売上" * 20, "searches"]), file)
    file.seek(0)
    text = file.read()
    assert name in text and "x Worse" in text and "-3.0%" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("truelift.result", "truelift.presenting"),
        ("truelift.presenting.terminal", "jinja2 rich numpy pyarrow pandas"),
    ],
)
def test_imports_are_light(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(loaded.stdout.split()) & set(unwanted.split())
