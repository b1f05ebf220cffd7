"""`lab fit`: solves a regression on a table, and compares five iterative methods on it."""

from lab.cli.fit.command import run_fit
