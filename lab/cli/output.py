"""Prints results, and writes them to the output directory."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

from lab.errors import InputError
from lab.report import TABLE_FORMATTERS
from lab.storage.netcdf import convert_to_json_types
from lab.studies import Comparison, Race, Result


def validate_output_directory(text: str) -> Path:
    """Return the path `text` if it is, or can become, a writable directory. Create nothing."""
    path = Path(text).expanduser()
    existing_path = next(filter(os.path.lexists, (path, *path.absolute().parents)))
    if not existing_path.is_dir() or not os.access(existing_path, os.W_OK):
        raise InputError(f"Cannot write to {path}: {existing_path} is not a writable directory.")
    return path


def output_result(result: Result, options: Namespace, save: bool = True) -> None:
    """Write the files of `result` and then print it, so that a broken pipe loses no file."""
    paths = []
    if options.out:
        if save:
            paths.append(result.save(options.out / "result.nc"))
        paths.append(result.report(options.out / "report.html"))
        if isinstance(result, Comparison):
            paths += [result.export(options.out / f"table{suffix}") for suffix in TABLE_FORMATTERS]
        if isinstance(result, Race) and getattr(options, "gif", False):
            paths.append(result.animate(options.out / "race.gif"))
    if options.json:
        print_json(serialize_result(result))
    else:
        notes = "\n".join(f"{label}: {note}" for label, note in result.get_notes().items())
        print(f"{result}\n\n{notes}" if notes else result)
    print_written_paths(*paths, as_json=options.json)


def print_written_paths(*paths: Path, as_json: bool) -> None:
    """Print the `paths` that were written, to stderr if stdout holds JSON."""
    if paths:
        print("\nWrote", ", ".join(map(str, paths)), file=sys.stderr if as_json else sys.stdout)


def serialize_result(result: Result) -> dict[str, object]:
    header = {"kind": result.kind, "summary": result.summary, "parameters": result.parameter_names}
    return header | result.get_json_fields() | result.setup


def print_json(data: object) -> None:
    """Print `data`, with null for NaN and infinity."""
    print(json.dumps(convert_to_json_types(data, lambda _: None), indent=2))
