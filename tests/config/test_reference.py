import re
import tomllib
from pathlib import Path

from truelift.config import schema
from truelift.config.validate import check
from truelift.plan.statistics import OUTPUT_NAMES, PRE_TREATMENTS

REFERENCE = (Path(__file__).parents[2] / "docs" / "config.md").read_text(encoding="utf-8")


def test_the_reference_names_every_key():
    tables = [value for name, value in vars(schema).items() if name.isupper() and name[0] != "_"]
    keys = {key for table in (*tables, *schema.STATISTICS.values()) for key in table}
    words = set(re.findall(r"\w+", REFERENCE))
    assert (keys | set(PRE_TREATMENTS)) - words == set()
    assert schema.STATISTICS.keys() == OUTPUT_NAMES.keys()


def test_its_examples_make_one_valid_config():
    first, *others = map(tomllib.loads, re.findall(r"```toml\n(.*?)```", REFERENCE, re.DOTALL))
    rest = {
        "experiment": {"segments": ["returning"]},
        "metrics": {
            "overall": ["order_value"],
            "orders": {"data_source": "orders", "select_expression": "COUNT(*)"},
        },
    }
    experiment, problems = check(rest, defaults=[first, *others], need_data=True)
    assert problems == []
    assert {metric.name for metric in experiment.metrics} == {"order_value", "revenue", "orders"}
    assert experiment.exposure_signal.name == "saw_checkout"
    assert experiment.segments[0].window_start == -28
