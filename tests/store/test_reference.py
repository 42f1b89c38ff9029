from pathlib import Path
from typing import is_typeddict

from truelift import document


def test_the_manual_names_every_stored_field():
    manual = (Path(__file__).parents[2] / "docs" / "stored-results.md").read_text("utf-8")
    shapes = filter(is_typeddict, vars(document).values())
    fields = {field for shape in shapes for field in shape.__annotations__}
    assert len(fields) > 50
    assert [field for field in sorted(fields) if f"`{field}`" not in manual] == []
