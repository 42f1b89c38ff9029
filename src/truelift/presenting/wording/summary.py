"""The summary that every presenter shows."""

from dataclasses import dataclass

from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.wording import context, lasting, moved, trust
from truelift.presenting.wording.findings import Answer, Finding
from truelift.presenting.wording.scores import Score, scores

ALERTS_HEADING = "Read this first"
MOST_LINES = 30


@dataclass(frozen=True)
class Scorecard:
    """One treatment branch against the control."""

    heading: str
    scores: list[Score]
    quiet: list[Score]  # those without news, set aside in a long summary

    @property
    def omitted(self) -> str:
        more = "more " if self.scores else ""
        return f"{len(self.quiet):,} {more}with no clear change" if self.quiet else ""


@dataclass(frozen=True)
class Summary:
    title: str
    description: str | None
    alerts: list[Finding]  # shown before any number
    scope: str
    trust: Answer
    moved: Answer
    lasting: Answer
    scorecards: list[Scorecard]
    interval_heading: str
    method: str
    notes: list[str]

    @property
    def small_print(self) -> list[str]:
        return [text for text in (self.description, self.scope, self.method, *self.notes) if text]


def summarise(lookup: Lookup) -> Summary:
    experiment = lookup.experiment
    every = scores(lookup)
    by_branch = grouped(every, lambda score: score.headline["branch"])
    return Summary(
        title=experiment["friendly_name"] or experiment["slug"],
        description=experiment["description"],
        alerts=[*trust.alerts(lookup), *moved.alerts(every)],
        scope=context.scope(lookup),
        trust=trust.answer(lookup),
        moved=moved.answer(every, lookup),
        lasting=lasting.answer(lookup),
        scorecards=[
            _scorecard(branch, by_branch[branch], lookup, len(every) > MOST_LINES)
            for branch in dict.fromkeys([*lookup.treatments, *by_branch])
            if branch in by_branch
        ],
        interval_heading=context.interval_heading(every),
        method=context.method(every, lookup),
        notes=list(dict.fromkeys(lookup.document["notes"])),
    )


def _scorecard(branch: str, every: list[Score], lookup: Lookup, long: bool) -> Scorecard:
    parts = grouped(every, lambda score: long and score.kind == "no_change" and not score.remarks)
    heading = f"{branch} against {lookup.control}"
    return Scorecard(heading, parts.get(False, []), parts.get(True, []))
