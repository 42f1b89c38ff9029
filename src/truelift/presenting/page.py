"""The report: one HTML file with no script, which requests nothing."""

import json

from truelift.document import Document
from truelift.presenting import html
from truelift.presenting.lookup import Lookup
from truelift.presenting.report import audit, facts, metrics, scorecard
from truelift.presenting.wording.summary import summarise

_MOST_OPEN_PANELS = 12  # beyond this, metrics start folded


def render(document: Document) -> str:
    lookup = Lookup(document)
    summary = summarise(lookup)
    scores = [score for card in summary.scorecards for score in [*card.scores, *card.quiet]]
    sections = metrics.sections(lookup, scores)
    config = json.dumps(lookup.experiment["config"], indent=2, ensure_ascii=False, default=str)
    return html.fill(
        "page.html",
        ["summary.css", "page.css"],
        summary=summary,
        control=lookup.control,
        scorecards=scorecard.drawn(summary.scorecards, lookup),
        sections=sections,
        unfolded=sum(len(section.panels) for section in sections.values()) <= _MOST_OPEN_PANELS,
        several=len(lookup.treatments) > 1,
        checks=audit.check_groups(lookup),
        branches=audit.branch_sizes(lookup),
        enrollment=audit.enrollment_chart(lookup),
        accounting=audit.accounts(lookup),
        analysis=facts.of_analysis(lookup),
        config=config.split("\n"),
    )
