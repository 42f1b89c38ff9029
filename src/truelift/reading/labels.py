"""Labels as text, their spellings merged, and which branch is the control."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from truelift.errors import InputError, listing, suggest

CUSTOMARY_CONTROLS = ("control", "ctrl", "baseline", "placebo", "old", "a", "0", "false")
MOST_BRANCHES = 50


def label_text(value: object) -> str | None:
    """A label as text, or None for a missing one. 1.0 is "1" and True is "true"."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return None if value is None else unicodedata.normalize("NFC", str(value).strip()) or None


def find_label(wanted: object, labels: Iterable[str]) -> str | None:
    """The label that `wanted` spells, in any letter case."""
    key = (label_text(wanted) or "").casefold()
    by_key = {label.casefold(): label for label in labels}
    return by_key.get(key) or by_key.get(key.removesuffix(".0"))


def customary_control(labels: Iterable[str]) -> str | None:
    """The label `control`, or else the only one with a customary name."""
    customary = [label for label in labels if find_label(label, CUSTOMARY_CONTROLS)]
    return find_label("control", customary) or (customary[0] if len(customary) == 1 else None)


@dataclass(frozen=True)
class Branches:
    """The branches of an experiment, the control first."""

    labels: tuple[str, ...]
    codes: tuple[int, ...]  # for each value that was given, its branch; -1 for a missing one
    ratios: tuple[float, ...] | None  # as planned; 0 for a branch that is not in the plan
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        values: Sequence[object],
        count: Callable[[], Sequence[int]],
        control: object = None,
        ratios: Mapping[str, float] | None = None,
    ) -> "Branches":
        """Branches from a column's distinct values. `count` gives how often each occurs."""
        planned = _planned(ratios)
        named = [*planned, *filter(None, [label_text(control)])]
        spelling, notes = _merge_spellings(values, count, named)
        seen = set(filter(None, spelling))
        if len(seen) > MOST_BRANCHES:
            raise too_many_branches(len(seen))
        plan = {find_label(label, seen) or label: ratio for label, ratio in planned.items()}
        known = sorted(seen | set(plan))
        if len(known) < 2 or not seen:
            found = f"only {listing(seen)}" if seen else "no labels, or has no rows"
            raise InputError(
                f"An experiment needs at least 2 groups, but the branch column holds {found}. "
                "Check the column's name and that the data has every branch."
            )
        first = _control(known, control)
        labels = (first, *(label for label in known if label != first))
        return cls(
            labels,
            tuple(-1 if label is None else labels.index(label) for label in spelling),
            tuple(plan.get(label, 0.0) for label in labels) if plan else None,
            notes,
        )


def too_many_branches(count: int) -> InputError:
    return InputError(
        f"The branch column has {count:,} different labels, and the limit is {MOST_BRANCHES}. "
        "Name the column that says which branch each unit is in."
    )


def _planned(ratios: Mapping[str, float] | None) -> dict[str, float]:
    try:
        planned = {label_text(key) or "": float(value) for key, value in dict(ratios or {}).items()}
    except (TypeError, ValueError):
        planned = {"": math.nan}
    if not all(label and 0 < ratio < math.inf for label, ratio in planned.items()):
        raise InputError(
            f"The planned ratios {ratios!r} must give each branch a positive number, "
            "such as control=1 and treatment=1."
        )
    return planned


def _merge_spellings(
    values: Sequence[object], count: Callable[[], Sequence[int]], named: list[str]
) -> tuple[list[str | None], tuple[str, ...]]:
    """Each value's label: the spelling that the user named, or else the commonest."""
    texts = [label_text(value) for value in values]
    variants: dict[str, list[int]] = {}
    for index, text in enumerate(texts):
        if text is not None:
            variants.setdefault(text.casefold(), []).append(index)
    repeated = {key: found for key, found in sorted(variants.items()) if len(found) > 1}
    counts = count() if repeated else ()
    notes = []
    for key, found in repeated.items():
        uses: Counter[str] = Counter()
        for index in found:
            uses[str(texts[index])] += int(counts[index])
        label = find_label(key, named) or max(uses, key=lambda text: (uses[text], text))
        for index in found:
            texts[index] = label
        spellings = listing(sorted(str(values[index]) for index in found))
        notes.append(f"The labels {spellings} were merged into one branch, {label!r}.")
    return texts, tuple(notes)


def _control(labels: list[str], wanted: object) -> str:
    found = customary_control(labels) if wanted is None else find_label(wanted, labels)
    if found is not None:
        return found
    if wanted is None:
        raise InputError(
            f"Which branch is the control? The labels are {listing(labels)}. Name it with "
            "`control` (`--control` in a shell, `reference_branch` in a config)."
        )
    hint = suggest(str(wanted), labels)
    others = f" The labels are {listing(labels)}." if hint.startswith("Did") else ""
    raise InputError(f"The control {wanted!r} is not a branch. {hint}{others}")
