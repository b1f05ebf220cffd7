"""Reads the examples in Markdown pages, and runs them."""

import re
import shlex
from pathlib import Path

import jax

from lab.cli import main

ROOT = Path(__file__).parents[1]
SLURM_SCRIPT = 'python title="scan.py"'


def read_code(markdown, language):
    """Return a page's code blocks in one language, joined into one program."""
    return "".join(re.findall(f"```{language}\n(.*?)```", markdown, re.S))


def read_released_pages():
    """Return the code blocks of each page of release 0.1.0, by the page's path."""
    text = (ROOT / "tests" / "release" / "programs.md").read_text(encoding="utf-8")
    _, *parts = re.split(r"^## (.*)$", text, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def read_commands(markdown):
    return [line for line in read_code(markdown, "sh").splitlines() if line.startswith("lab ")]


def run_commands(commands):
    """Run `lab` commands in order in the working directory. Return their exit statuses."""
    Path("houses.csv").write_text("price,area\n200,50\n310,80\n340,95\n450,120\n")
    on_this_device = (command.replace("gpu", jax.default_backend()) for command in commands)
    return [main(shlex.split(command)[1:]) for command in on_this_device]
