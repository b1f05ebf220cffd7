"""Diagnostics of a run: sharpness, stability limits, step sizes and convergence rates."""

from lab.studies.explanation.explain import explain, stability_map
