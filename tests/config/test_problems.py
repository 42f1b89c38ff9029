import time

import pytest
from config_samples import BASE, config
from hypothesis import given, settings
from hypothesis import strategies as st

from truelift.config import schema
from truelift.config.load import load
from truelift.config.validate import check, problem_with
from truelift.errors import InputError

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def refusal(given):
    started = time.process_time()
    with pytest.raises(InputError) as raised:
        load(given)
    assert time.process_time() - started < 3
    assert len(str(raised.value)) < 100_000
    return str(raised.value)


def with_expression(text):
    given = config()
    given["metrics"]["revenue"]["select_expression"] = text
    return given


def test_one_pass_finds_every_problem_with_its_key_and_the_nearest_name(write):
    path = write(
        "test.toml",
        BASE.replace('["revenue"]', '["revenue", "revenu", "broken"]\nweakly = []')
        + """
        statistics.binomal = {}
        [metrics.broken]
        data_source = "event"
        select_expression = "SUM(("
        [experiment]
        start_date = "2026-02-30"
        referense_branch = "control"
        """,
    )
    experiment, problems = check(path, need_data=True)
    assert experiment is None
    assert {problem.file for problem in problems} == {str(path)}
    expected = {
        "experiment.start_date": ("error", "YYYY-MM-DD"),
        "experiment.referense_branch": ("warning", "'reference_branch'?"),
        "metrics.weakly": ("warning", "'weekly'?"),
        "metrics.overall": ("error", "'revenue'?"),
        "metrics.revenue.statistics.binomal": ("error", "'binomial'?"),
        "metrics.broken.data_source": ("error", "'events'?"),
        "metrics.broken.select_expression": ("error", "does not parse"),
    }
    assert sorted(problem.key for problem in problems) == sorted(expected)
    for problem in problems:
        severity, words = expected[problem.key]
        assert problem.severity == severity
        assert words in problem.message
    assert all(key in refusal(path) for key in list(expected)[:-1])


@pytest.mark.parametrize("text", ["SUM((", "amount", "SUM(a) FROM b"])
def test_broken_sql_in_one_metric_does_not_stop_the_load(text):
    assert load(with_expression(text)).metrics[0].expression.text == text
    _, (problem,) = check(with_expression(text), need_data=True)
    assert (problem.severity, problem.key) == ("error", "metrics.revenue.select_expression")


def test_a_later_error_can_be_placed():
    experiment = load(config())
    assert problem_with(experiment, "data_sources.events", "").key == "data_sources.events.path"
    assert str(problem_with(experiment, "metrics.revenue", "No such column.")) == (
        "config: metrics.revenue.select_expression: No such column."
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("experiment.skip = true", "skipped"),
        ("enrollments.path = ''", "where the enrollments are"),
        ("metrics.overall = []", "No metric is listed"),
        ("metrics.revenue.bigger_is_better = 'false'", "true or false"),
        ("experiment.timezone = 'Europe/Berlim'", "'Europe/Berlin'"),
        ("experiment.branches = { a = 1, b = 0 }", "above 0"),
        ("experiment = { branches = ['a', 'b'], reference_branch = 'c' }", "not one of"),
        ("data_sources.events.from_expression = 't'", "Keep one"),
        ("metrics.revenue.depends_on = ['revenue']", "cycle: revenue > revenue"),
        ("data_sources.events.joins.events = {}", "cycle: events > events"),
        (
            "metrics.revenue.statistics.sum.pre_treatments = ['censor_values_above_threshold']",
            "its",
        ),
        (
            "metrics.revenue.statistics.linear_model_mean.covariate_adjustment.period = 'overall'",
            "not before enrollment",
        ),
    ],
)
def test_refusals(changes, message):
    assert message in refusal(config(changes))


@pytest.mark.parametrize(
    "changes",
    [
        "metrics.revenue.select_expression = 'SUM(a); DROP TABLE t'",
        "metrics.revenue.select_expression = \"1; {{ 'DR' ~ 'OP' }} TABLE t\"",
        "metrics.unlisted.select_expression = \"{{agg_sum('a')}}; DROP TABLE t\"",
        "data_sources.unused.from_expression = \"ATTACH 'other.db'\"",
        "data_sources.events.client_id_column = \"nextval('ids')\"",
        "data_sources.unused.joins.events.on_expression = 'a); DELETE FROM t; --'",
        "segments.unused.select_expression = '(INSTALL httpfs)'",
        "experiment.enrollment_query = \"COPY t TO 'out.csv'\"",
    ],
)
def test_a_write_anywhere_is_fatal_even_without_data(changes):
    assert "may only read" in refusal(config(changes))
    experiment, problems = check(config(changes), need_data=False)
    assert experiment is None
    assert "may only read" in problems[0].message


def test_a_column_may_be_named_like_a_statement():
    given = config("enrollments.enrollment_date_column = 'Create Date (UTC)'")
    assert check(given, need_data=True)[1] == []


def test_templates_can_loop_and_branch():
    text = (
        "{% set kinds = ['a', 'b'] %}{% for kind in kinds %}{{ agg_sum(kind | upper) }}"
        "{% if not loop.last %} + {% endif %}{% endfor %} -- {{ kinds | join(',') }} {{ 2 * 3 }}"
    )
    expected = "COALESCE(SUM(A), 0) + COALESCE(SUM(B), 0) -- a,b 6"
    assert load(with_expression(text)).metrics[0].expression.text == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ agg_summ('a') }}", "Did you mean 'agg_sum'"),
        ("{{ experiment.start_date_st }}", "Did you mean 'start_date_str'"),
        ("{{ parameters.absent }}", "'absent' is not defined"),
        ("{{ agg_sum() }}", "template fails"),
        ("{{ agg_sum('a' }}", "template fails"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ agg_sum.__globals__ }}", "unsafe"),
        ("{{ experiment._getters }}", "unsafe"),
        ("{% include 'other' %}", "other files"),
        ("{{ 'a' * 10 ** 10 }}", "too much work"),
        ("{{ 9 ** (9 ** 9) }}", "too much work"),
        ("{{ 'a'.center(10 ** 10) }}", "unsafe"),
        ("{{ '{:9999999999}'.format(1) }}", "unsafe"),
        ("{{ '%9999999999d' % 1 }}", "cannot format"),
        ("{{ 'a' | center(9999999999) }}", "template fails"),
        ("{{ ('a' * 99999).replace('a', 'a' * 99999) }}", "too much work"),
        ("{{ range(99999) | join('a' * 99999) }}", "too much work"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "work"),
        ("{% set a = 'aa' %}" + "{% set a = a ~ a %}" * 60, "too much work"),
        ("{% set a = [1] %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}", "too much work"),
        ("{% set a = 99 %}" + "{% set a = a * a %}" * 60, "too much work"),
        ("{% macro f() %}{{ f() }}{{ f() }}{% endmacro %}{{ f() }}", "too deeply"),
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_templates_stay_in_their_sandbox(text, message):
    assert message in refusal(with_expression(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = ", "not valid TOML"),
        ('path = "C:\\data\\x.csv"', "single quotes"),
        ("a = " + "[" * 100_000, "levels deep"),
        ("a" + ".a" * 500_000 + " = 1", "levels deep"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("# padding\n" * 500_000, "at most"),
    ],
    ids=lambda text: text[:20],
)
def test_malformed_and_huge_files(write, text, message):
    assert message in refusal(write("test.toml", text))


def test_dicts_that_contain_themselves_or_multiply():
    endless, wide = {}, [1]
    endless["metrics"] = endless
    for _ in range(15):
        wide = [wide] * 10
    assert "contains itself" in refusal(endless)
    assert "at most" in refusal({"metrics": wide})


def test_many_mistakes_are_reported_quickly():
    given = config()
    given["metrics"]["weekly"] = [f"absent_{index}" for index in range(5000)]
    given["experiment"] = {f"stray_{index}": 1 for index in range(20_000)}
    assert "absent_0" in refusal(given)


def test_many_costly_templates_share_one_budget():
    given = config()
    names = given["metrics"]["weekly"] = [f"m{index}" for index in range(900)]
    text = "{% for a in range(9999) %}{% for b in range(99) %}{% endfor %}{% endfor %}"
    given["metrics"] |= {
        name: {"data_source": "events", "select_expression": text} for name in names
    }
    assert "too much work" in refusal(given)


@settings(SEEDED, max_examples=8)
@given(st.integers(1, 1500), st.data())
def test_any_cycle_is_refused(length, data):
    names = ["revenue", *(f"m{index}" for index in range(1, length))]
    following = [*names[1:], data.draw(st.sampled_from(names))]
    cyclic = config()
    template = cyclic["metrics"]["revenue"]
    by_joins = data.draw(st.booleans())
    for name, other in zip(names, following, strict=True):
        if by_joins:
            cyclic["data_sources"][name] = {"path": "a.csv", "joins": {other: {}}}
        else:
            cyclic["metrics"][name] = template | {"depends_on": [other]}
    cyclic["data_sources"]["events"]["joins"] = {"revenue": {}} if by_joins else {}
    assert any(words in refusal(cyclic) for words in ("cycle", "too deeply", "at most"))


_RICH = """
[experiment]
segments = ["new"]
exposure_signal = { data_source = "events", select_expression = "saw" }
[segments]
new = { data_source = "past", select_expression = "COUNT(*) = 0" }
data_sources.past = { from_expression = "past" }
[data_sources]
events.joins.extra = {}
extra.from_expression = "extra"
[metrics.revenue]
select_expression = "SUM({{parameters.column}})"
statistics.linear_model_mean.covariate_adjustment = {}
statistics.kernel_density_estimate = {}
[parameters]
column.value = "amount"
[tables]
"""
_SCHEMAS = [
    each for each in vars(schema).values() if isinstance(each, dict) and "__name__" not in each
]
_KEYS = sorted({key for keys in (*_SCHEMAS, *schema.STATISTICS.values()) for key in keys})
_WORDS = st.sampled_from([*_KEYS, "revenue", "events", "*", "{{", "(", "any", "2026-01-01", "\0"])
_VALUES = st.recursive(
    st.one_of(
        _WORDS,
        st.text(max_size=8),
        st.integers(),
        st.floats(),
        st.booleans(),
        st.dates(),
        st.none(),
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


def _tables(table):
    yield table
    for value in table.values():
        if isinstance(value, dict):
            yield from _tables(value)


@SEEDED
@given(st.data())
def test_any_value_at_any_key_loads_or_gets_an_input_error(data):
    mutated = config(_RICH)
    for _ in range(data.draw(st.integers(1, 12))):
        tables = list(_tables(mutated))
        table = tables[data.draw(st.integers(0, len(tables) - 1))]
        table[data.draw(st.sampled_from([*table, "stray"]) | _WORDS)] = data.draw(_VALUES)
    experiment, problems = check(mutated, need_data=True)
    assert all(problem.file and problem.message for problem in problems)
    if experiment is None:
        assert refusal(mutated)
    else:
        assert load(mutated) == experiment


@SEEDED
@given(
    st.lists(st.tuples(st.integers(0, len(BASE)), st.sampled_from("[]{}\"'=.\n#\\")), max_size=3)
)
def test_damaged_text_loads_or_names_its_file(tmp_path_factory, edits):
    text = BASE
    for position, character in edits:
        text = text[:position] + character + text[position + 1 :]
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_text(text)
    experiment, problems = check(path, need_data=True)
    assert {problem.file for problem in problems} <= {str(path)}
    assert experiment is not None or str(path) in refusal(path)
