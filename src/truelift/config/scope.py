"""What every part of a config can see while it is resolved, and what those parts record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from truelift.config.catalog import Catalog
from truelift.config.entries import Entry, Setting
from truelift.config.problems import Origin, Problems
from truelift.config.templates import Templates
from truelift.errors import InputError
from truelift.plan.experiment import Source, Sql

Role = Literal["aggregate", "condition", "rows", "column"]
MAX_SQL_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Use:
    """A piece of SQL that the experiment runs."""

    sql: Sql
    role: Role
    origin: Origin


@dataclass(frozen=True)
class Scope:
    experiment: Entry
    catalogs: Mapping[str, Catalog]
    templates: Templates
    problems: Problems
    tables: dict[str, str]
    uses: list[Use] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)
    sources: dict[str, Source | None] = field(default_factory=dict)

    def sql(
        self, written: Setting, role: Role, fill: Callable[[str, str], str] | None = None
    ) -> Sql | None:
        """The SQL of a setting after `fill`, or None if its template fails."""
        dialect = written.origin.dialect
        if sum(len(use.sql.text) for use in self.uses) > MAX_SQL_CHARACTERS:
            message = f"An experiment's SQL can total at most {MAX_SQL_CHARACTERS:,} characters."
            raise InputError(message)
        try:
            text = fill(written.value, dialect) if fill else self.templates.plain(written.value)
        except InputError as error:
            self.problems.error(written.origin, str(error))
            return None
        self.uses.append(Use(Sql(text, dialect), role, written.origin))
        return self.uses[-1].sql

    def column(self, entry: Entry, key: str, default: str = "") -> Sql:
        written = entry.settings.get(key, Setting(default, entry.where(key)))
        self.uses.append(Use(Sql(written.value, written.origin.dialect), "column", written.origin))
        return self.uses[-1].sql

    def require(self, entry: Entry, *keys: str) -> bool:
        missing = [key for key in keys if key not in entry]
        with self.problems.tolerating(entry.has_gaps):
            for key in missing:
                self.problems.error(entry.origin, f"Give a value for {key!r}.")
        return not missing
