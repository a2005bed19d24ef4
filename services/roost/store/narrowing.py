"""Conditions that narrow a list, by a reader's scope and by a search. Each gives none or one."""

from typing import Any

from sqlalchemy import ColumnElement, Text, or_
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from roost.domain.scope import Scope
from roost.domain.search import sought
from roost.store import rows


class _Folded(FunctionElement[str]):
    """As `roost.domain.search.folded`."""

    type = Text()
    inherit_cache = True


@compiles(_Folded)
def _in_sqlite(element: _Folded, compiler: SQLCompiler, **options: Any) -> str:
    return f"lower({compiler.process(element.clauses, **options)})"


@compiles(_Folded, "postgresql")
def _in_postgres(element: _Folded, compiler: SQLCompiler, **options: Any) -> str:
    return f'lower(({compiler.process(element.clauses, **options)}) COLLATE "C")'


def within(scope: Scope, namespace: ColumnElement[str]) -> list[ColumnElement[bool]]:
    return [] if scope.namespaces is None else [namespace.in_(scope.namespaces)]


def matching(search: str | None, *fields: ColumnElement[str]) -> list[ColumnElement[bool]]:
    """For a limited scope, leave sentences out: a match would tell what their veil hides."""
    if not (text := rows.text(sought(search))):
        return []
    return [or_(*(_Folded(field).contains(text, autoescape=True) for field in fields))]
