"""How many steps does each optimizer need to escape a saddle point?"""

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
f = objectives.saddle()
optimizers = [cls(0.01) for cls in (lab.GD, lab.Momentum, lab.Nesterov, lab.RMSProp, lab.Adam)]
rows = []
for y0 in (1e-9, 1e-6, 1e-3):
    race = lab.race(f, optimizers, start=[1, y0], target_value=-1, steps=5000)
    rows.append({"y₀": y0} | {label: run.steps for label, run in race.items()})
print("\nSteps from (1, y₀) to f ≤ −1. GD needs O(ln(1/y₀)). RMSProp and Adam depend little on y₀.")
table = experiment.print_table(rows, index="y₀")

stable_manifold_race = lab.race(
    f, [lab.GD(0.1), lab.Newton(), lab.TrustRegion()], start=[1, 0], target_value=-1
)
print("\nWith y₀ = 0, ∂f/∂y stays 0, so only a method that uses negative curvature escapes.")
print(f"\n{stable_manifold_race}")
experiment.save_figure(race.plot(), "race")
