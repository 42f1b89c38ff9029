"""Fills the templates in a config's SQL."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from sqlglot import exp

from truelift.config.budget import LARGEST_VALUE, Budget, too_much_work
from truelift.config.entries import Entry
from truelift.errors import InputError

_HISTOGRAM = "mozfun.hist.extract({select_expr})"
_VALUE_COUNT = "SUM(mozfun.hist.count({select_expr}))"
# These read the same in every dialect.
_HELPERS = {
    "agg_sum": "COALESCE(SUM({select_expr}), 0)",
    "agg_any": "COALESCE(LOGICAL_OR({select_expr}), FALSE)",
    "agg_histogram_mean": f"(1e0 * SUM(({_HISTOGRAM}).sum) / {_VALUE_COUNT})",
    "agg_histogram_mean_glean": (
        "(1e0 * SUM(({select_expr}).sum)"
        " / SUM(mozfun.map.extract_keyed_scalar_sum(({select_expr}).values)))"
    ),
    "agg_hist_zero_fract": (
        f"(1e0 * COALESCE(SUM(mozfun.map.get_key(({_HISTOGRAM}).values, 0)), 0) / {_VALUE_COUNT})"
    ),
}
_SETTABLE = ("start_date", "end_date", "enrollment_period", "reference_branch")
# For a check without data. Each has the type that a template expects of it; any other field is 0.
_STAND_INS = {
    "start_date": date(2000, 1, 1),
    "end_date": date(2000, 3, 1),
    "enrollment_period": 7,
    "branches": {"control": 1, "treatment": 1},
    "bucket_config": dict.fromkeys(
        ("randomization_unit", "namespace", "start", "count", "total"), 0
    ),
    **dict.fromkeys(("reference_branch", "app_id", "dataset_id", "status", "type"), "unknown"),
    **dict.fromkeys(("outcomes", "segments"), ()),
}
# What only Mozilla's experiment service knows.
_EXPERIMENTER_FIELDS = (
    "app_id boolean_pref bucket_config bucket_count bucket_start channel dataset_id"
    " enrollments_query_type is_enrollment_paused is_high_population is_private is_rollout"
    " randomization_unit sample_size skip status type do_rerun do_rerun_timestamp exposure_signal"
    " outcomes segments"
)
_JINJA_STATEMENT = re.compile(r"(?<!\{)\{(?:%[-+]?\s*+\w+\s|#)")
_QUOTED_PARAMETER = re.compile(r"""(['"])(?P<tag>\{\{ *parameters\.(?P<name>\w+) *\}\})\1""")
_USES_EXPERIMENT = re.compile(r"\{[{%][^{}]{0,500}?\bexperiment\s*[.\[]")


@dataclass(frozen=True)
class Templates:
    slug: str
    app: str | None
    experiment: Entry
    parameters: Mapping[str, Entry]
    functions: Mapping[str, str]  # the library's, in BigQuery's dialect
    need_data: bool
    budget: Budget = field(default_factory=Budget)

    def expression(self, text: str, dialect: str) -> str:
        """A metric's or segment's expression, or an enrollment query."""
        is_jinja = "{{" in text or _JINJA_STATEMENT.search(text)
        return self.plain(self._jinja(text, dialect) if is_jinja else text)

    def plain(self, text: str) -> str:
        return text.replace("{experiment_slug}", self.slug)

    def rows(self, text: str, dialect: str) -> str:
        """A from_expression. Unless it uses `experiment`, `{{` is a literal brace."""
        if _USES_EXPERIMENT.search(text) or _JINJA_STATEMENT.search(text):
            text = self._jinja(text, dialect)
        return self.plain(text.replace("{{", "{").replace("}}", "}") if "{{" in text else text)

    def _jinja(self, text: str, dialect: str) -> str:
        from truelift.config.sandbox import render_template

        own_first = dialect != "bigquery"
        helpers = {**self.functions, **_HELPERS} if own_first else {**_HELPERS, **self.functions}
        variables: dict[str, Any] = {name: _helper(body) for name, body in helpers.items()}
        variables["experiment"] = _Fields(self._fields())
        variables["parameters"] = self._parameters(dialect) if "parameters" in text else {}
        text = _QUOTED_PARAMETER.sub(self._unquoted_if_by_branch, text)
        return render_template(text, variables, self.budget)

    def _unquoted_if_by_branch(self, use: re.Match[str]) -> str:
        """A value for each branch brings its own quotes. Inside others it would match nothing."""
        entry = self.parameters.get(use["name"])
        by_branch = entry and isinstance(entry.get("value", entry.get("default")), dict)
        return use["tag"] if by_branch else use[0]

    def _parameters(self, dialect: str) -> dict[str, str]:
        filled = {name: _parameter(entry, dialect) for name, entry in self.parameters.items()}
        return {name: text for name, text in filled.items() if text is not None}

    def _fields(self) -> dict[str, Callable[[], Any]]:
        def start() -> datetime:
            return datetime.combine(self._given("start_date"), time(), UTC)

        def end() -> datetime:
            return datetime.combine(self._given("end_date"), time(), UTC)

        def last() -> datetime:
            return start() + timedelta(self._given("enrollment_period"))

        ratios = self.experiment.get("branches", {} if self.need_data else _STAND_INS["branches"])
        return {
            **{key: self._getter(key) for key in _EXPERIMENTER_FIELDS.split()},
            **dict.fromkeys(("normandy_slug", "experimenter_slug", "slug"), lambda: self.slug),
            "app_name": lambda: self.app,
            "analysis_unit": lambda: self.experiment.get("analysis_unit", "client_id"),
            "branches": lambda: [{"slug": name, "ratio": ratio} for name, ratio in ratios.items()],
            "reference_branch": self._getter("reference_branch"),
            "enrollment_period": self._getter("enrollment_period"),
            "proposed_enrollment": self._getter("enrollment_period"),
            "start_date": start,
            "end_date": end,
            "enrollment_end_date": last,
            "start_date_str": lambda: start().date().isoformat(),
            "end_date_str": lambda: end().date().isoformat(),
            "last_enrollment_date_str": lambda: last().date().isoformat(),
        }

    def _getter(self, key: str) -> Callable[[], Any]:
        return lambda: self._given(key)

    def _given(self, key: str) -> Any:
        if key in self.experiment:
            return self.experiment.get(key)
        if not self.need_data:
            return _STAND_INS.get(key, 0)
        remedy = "Write its value in place of the template."
        if key in _SETTABLE:
            remedy = f"Set {key} under [experiment], in the config or a defaults file."
        raise InputError(f"The template needs the experiment's {key}, which is not given. {remedy}")


class _Fields(dict[str, Any]):
    """The `experiment` of a template. A field is worked out when it is used."""

    def __init__(self, getters: Mapping[str, Callable[[], Any]]) -> None:
        super().__init__(dict.fromkeys(getters))
        self._getters = getters

    def __getitem__(self, key: str) -> Any:
        return self._getters[key]()


def string_literal(text: str, dialect: str) -> str:
    return exp.Literal.string(text).sql(dialect)


def _helper(body: str) -> Callable[[Any], str]:
    pieces = [piece.replace("{{", "{").replace("}}", "}") for piece in body.split("{select_expr}")]

    def helper(select_expr: Any) -> str:
        if len(pieces) * len(str(select_expr)) > LARGEST_VALUE:
            raise too_much_work()
        return str(select_expr).join(pieces)

    return helper


def _parameter(entry: Entry, dialect: str) -> str | None:
    default = entry.get("default")
    value = entry.get("value", default)
    if not isinstance(value, dict):
        return value
    cases = " ".join(
        f"WHEN {string_literal(branch, dialect)} THEN {string_literal(text, dialect)}"
        for branch, text in ((default | value) if isinstance(default, dict) else value).items()
    )
    otherwise = f" ELSE {string_literal(default, dialect)}" if isinstance(default, str) else ""
    return f"CASE e.branch {cases}{otherwise} END"
