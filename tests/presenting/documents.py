"""Documents with made-up numbers, for testing presenters apart from the analysis."""

import math
import random

from truelift.document import NOVELTY, PRIMACY, STABLE

LABELS = ["<script>alert(1)</script>", "[bold]", "a|b", "o'brien", "=1+1"]


def estimate(point=None, margin=0.0):
    if point is None:
        return {"point": None, "lower": None, "upper": None}
    return {"point": point, "lower": point - margin, "upper": point + margin}


def effect(lift=None, margin=0.02, baseline=20.0):
    if lift is None:
        return {"difference": estimate(), "relative_uplift": estimate()}
    return {
        "difference": estimate(lift * baseline, margin * baseline),
        "relative_uplift": estimate(lift, margin),
    }


def check(name, status="pass", metric=None, **fields):
    return {
        "check": name,
        "status": status,
        "metric": metric,
        "p_value": {"fail": 1e-7, "warn": 0.004, "pass": 0.4}.get(status),
        "cause": None,
        "message": f"Message of {name}{f' on {metric}' if metric else ''}.",
        "remedy": None if status == "pass" else f"Remedy for {name}.",
    } | fields


def row(metric, branch, comparison=None, value=None, **fields):
    value = value or estimate()
    return {
        "metric": metric,
        "statistic": "mean_lm",
        "parameter": None,
        "branch": branch,
        "comparison": comparison,
        "comparison_to_branch": "control" if comparison else None,
        "ci_width": 0.95,
        **value,
        "segment": "all",
        "analysis_basis": "enrollments",
        "period": "overall",
        "window_index": 1,
        "n": 5000,
        "std_err": None,
        "p_value": None,
        "p_adjusted": None,
        "sequential_lower": value["lower"],
        "sequential_upper": value["upper"],
        "adjustment": None,
        "variance_reduction": None,
        "note": None,
        "baseline": None,
        "sequential_p_value": None,
    } | fields


def comparison_rows(metric, branch, lift, margin=0.02, **fields):
    fields = {"p_adjusted": 0.001 if abs(lift) > margin else 0.5} | fields
    return [row(metric, branch, k, v, **fields) for k, v in effect(lift, margin).items()]


def headline(metric, lift, branch="treatment", **fields):
    verdict = "better" if lift > 0.02 else "worse" if lift < -0.02 else "no_change"
    return {
        "metric": metric,
        "branch": branch,
        "statistic": "mean_lm",
        "period": "overall",
        "window_index": 1,
        "n": 10000,
        "baseline": 20.0,
        "effect": effect(lift),
        "raw": effect(lift + 0.002, 0.03),
        "preenrollment": effect(0.004, 0.03),
        "p_value": 0.3 if verdict == "no_change" else 0.00001,
        "p_adjusted": 0.6 if verdict == "no_change" else 0.00004,
        "verdict": verdict,
        "raw_verdict": verdict,
        "lead_with_raw": False,
        "harm_ruled_out": None,
        "harm_ruled_out_absolute": None,
        "adjustment": "days 1-7, days 8-14",
        "variance_reduction": 0.55,
        "note": None,
    } | fields


def curve(ages, shape, seed=0):
    noise = random.Random(seed)
    return [{"age": a, "n": 9000, **effect(shape(a) + noise.gauss(0, 0.008), 0.03)} for a in ages]


def trend(metric, classification=STABLE, start=0.05, end=0.05, branch="treatment", **fields):
    def shape(age):
        return end + (start - end) * math.exp(-age / 4)

    changes = classification not in (STABLE, None)
    fitted = [
        {"age": a, "difference": 20 * shape(a), "relative_uplift": shape(a)} for a in range(28)
    ]
    return {
        "classification": classification,
        "metric": metric,
        "branch": branch,
        "conclusive": True,
        "p_value": 0.0001 if changes else 0.5,
        "p_adjusted": 0.0004 if changes else 1.0,
        "explanation": f"Explanation for {metric}.",
        "curve": curve(range(28), shape),
        "initial": effect(start),
        "long_run": effect(end),
        "half_life": estimate(2.8, 1.0) if changes else None,
        "fitted": fitted if changes else [],
        "days_needed": None,
        "fade_ruled_out": None if changes else 0.3,
        "time_unit": "day",
        "notes": [],
    } | fields


def metric_info(name, **fields):
    return {
        "name": name,
        "friendly_name": None,
        "description": None,
        "definition": "SUM(amount)",
        "bigger_is_better": True,
        "guardrail": False,
        "analysis_bases": ["enrollments"],
    } | fields


def document(experiment=None, **parts):
    """An experiment with two branches and nothing but the given parts."""
    names = dict.fromkeys(item["metric"] for item in parts.get("headlines", []))
    lists = "headlines statistics checks trends histories distributions enrollment accounting"
    return {
        "format_version": 1,
        "truelift_version": "0.1.0",
        "experiment": {
            "slug": "checkout",
            "control": "control",
            "units": {"control": 5000, "treatment": 5000},
            "kind": "logs",
            "engine": "duckdb",
            "interval_kind": "fixed",
            "correction": "holm",
            "planned_units": 10000,
            "config": {},
            "outcomes": {},
            **dict.fromkeys(
                ["friendly_name", "description", "planned_ratios", "timezone", "exposures"]
            ),
            **dict.fromkeys(["start_date", "last_enrollment_date", "end_date"]),
            **dict.fromkeys(["data_from", "data_through"]),
            **(experiment or {}),
        },
        "metrics": [metric_info(name) for name in names],
        **{name: [] for name in [*lists.split(), "notes", "errors"]},
    } | parts


def full(
    metrics=("revenue", "clicks", "searches", "sessions"),
    branches=("control", "treatment"),
    segments=("country=DE", "country=US"),
):
    """Every part filled: a lasting win, a novelty, a primacy and a false win, in turn."""
    stories = [(STABLE, 0.05, 0.05, 0.05), (NOVELTY, 0.18, 0.0, 0.04)]
    stories += [(PRIMACY, -0.15, 0.0, -0.03), (STABLE, 0.0, 0.0, 0.003)]
    made = document(
        {
            "control": branches[0],
            "units": dict.fromkeys(branches, 5000),
            "start_date": "2026-03-02",
            "data_from": "2026-01-05",
            "data_through": "2026-04-05",
            "config": {"metrics": {"overall": list(metrics)}},
        },
        metrics=[metric_info(name) for name in metrics],
        checks=[check("sample_ratio"), check("preenrollment_bias", "warn", cause="chance")],
        notes=["There is no source of exposures."],
    )
    for index, metric in enumerate(metrics):
        made["checks"].append(check("outliers", metric=metric))
        for place, branch in enumerate(branches):
            made["statistics"].append(row(metric, branch, None, estimate(20.0 + place, 0.5)))
            shares = ["0.01", "0.05", "0.25", "0.5", "0.75", "0.95", "0.99"]
            values = [value + place for value in (0, 1, 6, 14, 27, 60, 110)]
            quantiles = dict(zip(shares, values, strict=True))
            made["distributions"].append(
                {"metric": metric, "branch": branch, "quantiles": quantiles}
            )
        for branch in branches[1:]:
            _add_story(made, metric, branch, segments, *stories[index % 4])
    made["enrollment"] = [
        {"date": f"2026-03-{day:02}", "branch": branch, "units": 900 - 40 * day + 13 * place}
        for day in range(2, 9)
        for place, branch in enumerate(branches)
    ]
    left_out = [{"reason": "repeated enrollment", "branch": branches[1], "count": 12}]
    made["accounting"] = [
        {"subject": "enrollment rows", "total": 10012, "used": 10000, "left_out": left_out}
    ]
    return made


def _add_story(made, metric, branch, segments, classification, start, end, lift):
    false_win = {"raw": effect(0.06, 0.03), "raw_verdict": "better"}
    false_win["preenrollment"] = effect(0.055, 0.03)
    made["headlines"].append(headline(metric, lift, branch, **({} if start else false_win)))
    made["trends"].append(trend(metric, classification, start, end, branch, conclusive=bool(start)))
    history = curve(range(-14, 0), lambda age: 0.0, seed=1)
    made["histories"].append({"metric": metric, "branch": branch, "curve": history})
    against = {"comparison_to_branch": made["experiment"]["control"]}
    windows = [("preenrollment_week", 1), *(("week", k) for k in range(1, 5)), ("overall", 1)]
    for period, index in windows:
        window = against | {"period": period, "window_index": index}
        made["statistics"] += comparison_rows(metric, branch, lift / index, **window)
    for place, segment in enumerate(segments):
        shifted = lift + 0.01 * (place % 5 - 2)
        made["statistics"] += comparison_rows(
            metric, branch, shifted, 0.04, segment=segment, **against
        )


def with_awkward_labels():
    """Every kind of text that users supply holds markup."""
    made = full(LABELS, [f"{label} b" for label in LABELS], LABELS)
    text = " ".join(LABELS)
    made["experiment"] |= {"slug": text, "description": text, "config": {text: text}}
    made["metrics"][0] |= {"description": text, "definition": text}
    made["checks"].append(check(text, "fail", message=text, remedy=text))
    made["trends"][1] |= {"explanation": text, "notes": [text], "time_unit": text}
    made["notes"], made["errors"] = [text], [{"metric": LABELS[0], "message": text}]
    return made
