"""Formats plain labelled data as text tables and HTML reports."""

from lab.report.page import Section, render_fragment, write_page
from lab.report.table import TABLE_FORMATTERS, Table, format_number
