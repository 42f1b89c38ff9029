"""A small valid config, and a way to vary it."""

import copy
import tomllib

BASE = """
[enrollments]
path = "enrollments.csv"
[data_sources.events]
path = "events/*.parquet"
[metrics]
overall = ["revenue"]
[metrics.revenue]
data_source = "events"
select_expression = "SUM(amount)"
"""


def config(changes=""):
    """`BASE` as a dict, with the keys of the TOML text `changes` set."""
    return _merged(tomllib.loads(BASE), tomllib.loads(changes))


def _merged(base, changes):
    result = copy.deepcopy(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = _merged(base[key], value) if both else value
    return result


def metric(experiment, name):
    return next(each for each in experiment.metrics if each.name == name)
