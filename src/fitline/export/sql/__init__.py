"""A description as one SELECT statement."""

from fitline.export.sql.statement import select_statement

__all__ = ["select_statement"]
