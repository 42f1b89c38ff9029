"""The summary as an HTML fragment, whose styles touch nothing around it."""

from truelift.document import Document
from truelift.presenting import html
from truelift.presenting.lookup import Lookup
from truelift.presenting.wording.summary import summarise


def render(document: Document) -> str:
    summary = summarise(Lookup(document))
    return html.fill("notebook.html", ["summary.css", "notebook.css"], summary=summary)
