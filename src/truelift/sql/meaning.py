"""Spells out what a tree means in the dialect that wrote it."""

from sqlglot import exp


def make_explicit(tree: exp.Expr, dialect: str) -> exp.Expr:
    for division in tree.find_all(exp.Div):
        division.set("safe", True)
    return tree
