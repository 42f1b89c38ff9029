"""What became of the rows that assign units to branches."""

from collections.abc import Mapping
from dataclasses import dataclass

from truelift.arrays import Ints

NO_BRANCH = "no branch"
NO_ID = "no unit id"
SEVERAL_BRANCHES = "its unit is in several branches"


@dataclass(frozen=True)
class Intake:
    subject: str  # what the rows are called
    rows: Ints  # [branches]
    unassigned: Mapping[str, int]  # further rows, of no branch, by reason
    left_out: Mapping[str, Ints]  # by reason, [branches]
    conflicted: int | None = None  # units in several branches; None where rows have no ids
