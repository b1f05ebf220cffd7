"""The command-line options and the output that all experiments share."""

import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import jax
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


class Experiment:
    """Parses the script's options, selects the device and prints the script's question.

    Args:
        question: The script's docstring.
        **extra_options: The help text of each option besides --out and --device, by name.

    Attributes:
        options: The parsed options.
    """

    def __init__(self, question: str | None, **extra_options: str) -> None:
        parser = argparse.ArgumentParser(description=question)
        parser.add_argument("--out", default="figures", type=Path, help="the output directory")
        parser.add_argument("--device", help="cpu or gpu (default: JAX's default device)")
        for name, help_text in extra_options.items():
            parser.add_argument(f"--{name}", help=help_text)
        self.options = parser.parse_args()
        if device := self.options.device:
            try:
                jax.devices(device)
            except RuntimeError:
                parser.error(f"--device {device!r} is not available to JAX")
            jax.config.update("jax_default_device", device)
        self.options.out.mkdir(parents=True, exist_ok=True)
        print(question)

    def get_output_path(self, name: str) -> Path:
        """Return `<output directory>/<script name>-<name>`."""
        return Path(self.options.out, f"{Path(sys.argv[0]).stem}-{name}")

    def save_figure(self, figure: Figure, name: str) -> None:
        """Write `figure` as a PNG file, and close it."""
        path = self.get_output_path(f"{name}.png")
        figure.savefig(path, dpi=150)
        pyplot.close(figure)
        print(f"\nWrote {path}")

    def print_table(
        self,
        data: Iterable[Mapping[str, object]] | Mapping[str, ArrayLike],
        index: str | None = None,
    ) -> pd.DataFrame:
        """Print rows or a dict of columns, and return them indexed by the column `index`."""
        frame = pd.DataFrame(data)
        print("\n" + frame.to_string(index=False, float_format="{:.10g}".format))
        return frame.set_index(index) if index else frame
