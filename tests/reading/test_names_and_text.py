import pytest

from truelift.errors import InputError
from truelift.reading.names import match_name, require_name
from truelift.reading.text import read_text


def test_an_exact_name_wins_over_one_in_another_case():
    assert match_name("spend", ["Spend", "spend"]) == "spend"
    assert match_name("total spend", [" Total\u00a0 Spend "]) == " Total\u00a0 Spend "
    assert match_name("spend", ["spent"]) is None


def test_an_ambiguous_name_is_refused():
    with pytest.raises(InputError, match="'Spend', 'SPEND'"):
        match_name("spend", ["Spend", "SPEND"])


def test_a_missing_name_gets_the_nearest():
    with pytest.raises(InputError, match=r"in a\.csv\. Did you mean 'revenue'"):
        require_name("revnue", ["id", "revenue"], "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ['x="€5"\n', "# “Zürich” – España\na = 1\n", "ÅÄÖ,ßçñ\n", ""])
def test_text_saved_on_windows(tmp_path, encoding, text):
    (tmp_path / "a.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.toml") == text


def test_missing_text_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_text(tmp_path / "a.toml")
