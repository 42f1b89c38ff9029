"""Labelled figures: of one effect, of its trend, and of the analysis as a whole."""

from dataclasses import dataclass

from truelift.document import Trend
from truelift.presenting import numbers
from truelift.presenting.lookup import Lookup
from truelift.presenting.wording import context, lasting
from truelift.presenting.wording.scores import Score


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""


def of_score(score: Score) -> list[Fact]:
    headline = score.headline
    window = context.window_name(headline["period"], headline["window_index"])
    facts = [
        _figure("Relative effect", numbers.figure(score.effect["relative_uplift"], relative=True)),
        _figure("Difference", numbers.figure(score.effect["difference"])),
    ]
    if not headline["lead_with_raw"]:  # the rest describe the adjusted estimate
        uncorrected = f"uncorrected {numbers.p_value(headline['p_value'])}"
        statistic = context.statistic_name(headline["statistic"]).lower()
        adjusted = f"adjusted {statistic}" if score.raw else statistic
        facts.append(Fact("Control", numbers.number(headline["baseline"]), adjusted))
        facts.append(Fact("Corrected p", numbers.p_value(headline["p_adjusted"]), uncorrected))
        if score.raw and headline["variance_reduction"] is not None:
            removed = numbers.percent(headline["variance_reduction"])
            facts.append(Fact("Variance removed", removed, "by adjustment"))
    facts.append(Fact("Window", window, f"{headline['n']:,} units"))
    return _known(facts)


def of_trend(trend: Trend, outlook: lasting.Outlook) -> list[Fact]:
    facts = []
    if outlook.changes:
        plateau = numbers.effect_figure(trend["long_run"])
        facts.append(_figure("At first", numbers.effect_figure(trend["initial"])))
        if plateau.interval:
            facts.append(_figure("Long run", plateau))
        else:
            facts.append(Fact("Long run", lasting.CANNOT_TELL, lasting.time_needed(trend).lower()))
        if trend["half_life"]:
            half_life = numbers.figure(trend["half_life"], signed=False)
            facts.append(_figure(f"Half-life in {lasting.duration_unit(trend)}", half_life))
    return _known([*facts, Fact("Corrected p of a change", numbers.p_value(trend["p_adjusted"]))])


def of_analysis(lookup: Lookup) -> list[Fact]:
    experiment = lookup.experiment
    ratios = experiment["planned_ratios"] or {}
    total = sum(ratios.values()) or 1
    tuning = f"Anytime-valid, tuned for {experiment['planned_units']:,} units"
    values = {
        "Experiment": experiment["slug"],
        "Control": lookup.control,
        "Planned split": ", ".join(f"{name} {share / total:.1%}" for name, share in ratios.items()),
        "Enrollment": _range(experiment["start_date"], experiment["last_enrollment_date"]),
        "End date": experiment["end_date"],
        "Data": _range(experiment["data_from"], experiment["data_through"]),
        "Time zone": experiment["timezone"],
        "Exposures": experiment["exposures"],
        "Intervals": tuning if lookup.sequential else "Ordinary",
        "Correction": context.correction_name(lookup),
        "Engine": experiment["engine"],
        "Version": f"truelift {lookup.document['truelift_version']}",
    }
    return [Fact(label, value) for label, value in values.items() if value]


def _figure(label: str, figure: numbers.Figure) -> Fact:
    return Fact(label, figure.point, figure.interval)


def _known(facts: list[Fact]) -> list[Fact]:
    return [fact for fact in facts if fact.value != numbers.MISSING]


def _range(first: str | None, last: str | None) -> str | None:
    if first and last:
        return f"{first} to {last}"
    return (first and f"from {first}") or (last and f"through {last}")
