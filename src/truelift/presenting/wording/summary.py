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
    omitted: str  # what a brief scorecard leaves out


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


def summarise(lookup: Lookup, *, brief: bool = False) -> Summary:
    """With `brief`, long scorecards keep only the lines that hold news."""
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
            _scorecard(branch, by_branch[branch], lookup, brief and len(every) > MOST_LINES)
            for branch in dict.fromkeys([*lookup.treatments, *by_branch])
            if branch in by_branch
        ],
        interval_heading=context.interval_heading(every),
        method=context.method(every, lookup),
        notes=list(dict.fromkeys(lookup.document["notes"])),
    )


def _scorecard(branch: str, every: list[Score], lookup: Lookup, cut: bool) -> Scorecard:
    kept = [score for score in every if not cut or score.kind != "no_change" or score.remarks]
    left = len(every) - len(kept)
    omitted = f"{left:,} {'more ' if kept else ''}with no clear change." if left else ""
    return Scorecard(f"{branch} against {lookup.control}", kept, omitted)
