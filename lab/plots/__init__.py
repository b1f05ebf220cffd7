"""Plots of plain labelled data. Importing this package loads matplotlib."""

from lab.plots import fits, style, viewport
from lab.plots.animation import Animation
from lab.plots.basins import BasinPlot
from lab.plots.chart import Chart, LegendEntries, Panel
from lab.plots.comparisons import ValueAxis, draw_loss_curves, draw_profile, draw_sensitivity
from lab.plots.data import INDEX_AXES, Landscape, RunSeries, SweepGrid
from lab.plots.explanations import build_explanation_charts
from lab.plots.gaps import GapSeries, build_gap_charts
from lab.plots.sweeps import build_sweep_charts
from lab.plots.trajectories import TrajectoryPlot
