"""Renders a self-contained HTML page, or an HTML fragment for a notebook."""

import base64
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lab.report.table import Table
from lab.storage import write_atomically

if TYPE_CHECKING:
    import jinja2

    from lab.plots import Animation, Chart


class Section(NamedTuple):
    title: str
    summary: str
    table: Table
    notes: Mapping[str, str] = {}  # Messages by label.
    charts: Sequence["Chart"] = ()
    method: Sequence[tuple[str, str]] = ()  # The name and the description of each setting.
    animation: "Animation | None" = None


def write_page(
    path: str | os.PathLike[str], title: str, sections: Sequence[Section], with_index: bool = False
) -> Path:
    """Write a report. `with_index` adds a table of contents, and collapses notes and settings."""
    html = _load_template("page.html").render(title=title, sections=sections, with_index=with_index)
    return write_atomically(path, lambda file: file.write_text(html, encoding="utf-8"))


def render_fragment(title: str, summary: str, table: Table) -> str:
    return _load_template("fragment.html").render(title=title, summary=summary, table=table)


@functools.cache
def _load_template(name: str) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template(name)
