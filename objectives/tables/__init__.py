"""Reads delimited text files, and detects their delimiter, header and number format."""

from objectives.tables.reader import read_table

__all__ = ["read_table"]
