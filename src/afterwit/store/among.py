"""`IN` for a list of any length, as one parameter.

Databases limit the parameters of a statement, and each number of them is another one to compile.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, JSON, BindParameter, ColumnElement, Text, type_coerce
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_TEXTS = JSON().with_variant(ARRAY(Text), "postgresql")


class _Among(FunctionElement[bool]):
    inherit_cache = True


def among(
    column: ColumnElement[Any], texts: Iterable[str] | BindParameter[Any]
) -> ColumnElement[bool]:
    listed = texts if isinstance(texts, BindParameter) else list(texts)
    return _Among(column, type_coerce(listed, _TEXTS)).as_comparison(1, 2)


@compiles(_Among)
def _written(test: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, texts = (compiler.process(one, **options) for one in test.clauses)
    if compiler.dialect.name == "postgresql":
        return f"{column} = ANY({texts})"
    return f"{column} IN (SELECT value FROM json_each({texts}))"
