"""Rows for any table, so that a test that walks the schema covers tables yet to be written."""

from sqlalchemy import JSON


def a_row(table, words="text"):
    """Every column is filled. Like types get like values, which satisfies foreign keys."""
    by_type = {str: words, int: 7, float: 0.25, bool: False, bytes: b"\x00\x3c\x00\x00"}
    row = {
        column.name: {words: [1, None]}
        if isinstance(column.type, JSON)
        else by_type[column.type.python_type]
        for column in table.c
    }
    return row | ({"holder": None, "lease_until": 0} if table.name == "jobs" else {})
