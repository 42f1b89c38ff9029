"""The tables that a tree reads, by name."""

from collections.abc import Iterator, Mapping

from sqlglot import exp


def table_names(tree: exp.Expr) -> list[str]:
    """Dotted names of the tables read, each once, without those that a WITH clause defines."""
    return list(dict.fromkeys(_name(table) for table in _stored_tables(tree)))


def folded(name: str) -> str:
    """A table's name without its quoting and letter case."""
    return name.replace("`", "").replace('"', "").casefold()


def replace_tables(tree: exp.Expr, tables: Mapping[str, str]) -> None:
    """Puts each table's replacement text in its place; its old name stays as an alias."""
    replacements = {folded(name): text for name, text in tables.items()}
    for table in list(_stored_tables(tree)):
        text = replacements.get(folded(_name(table)))
        if text is None:
            continue
        if not table.alias and table.parent is not None:
            table.set("alias", exp.TableAlias(this=table.parts[-1].copy()))
        table.set("this", exp.Var(this=text))
        table.set("db", None)
        table.set("catalog", None)


def _name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)


def _stored_tables(tree: exp.Expr) -> Iterator[exp.Table]:
    for table in tree.find_all(exp.Table, bfs=False):
        if isinstance(table.this, exp.Identifier | exp.Dot) and not _names_a_cte(table):
            yield table


def _names_a_cte(table: exp.Table) -> bool:
    return not table.db and table.name.casefold() in _visible_ctes(table)


def _visible_ctes(node: exp.Expr) -> Iterator[str]:
    while (parent := node.parent) is not None:
        clause = parent.args.get("with_")
        if isinstance(parent, exp.With):
            earlier = parent.expressions if parent.recursive else parent.expressions[: node.index]
            yield from (cte.alias.casefold() for cte in earlier)
        elif clause is not None and clause is not node:
            yield from (cte.alias.casefold() for cte in clause.expressions)
        node = parent
