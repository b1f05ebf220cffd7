"""Which direction maximizes the directional derivative?"""

import jax
import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
f, x0 = objectives.tilted_bowl(), np.array([3.0, 1.0])
angles = np.arange(0, 360, 0.25)
directions = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
_, derivatives = jax.vmap(lambda direction: jax.jvp(f, (x0,), (direction,)))(directions)

gradient = f.grad(x0)
gradient_angle = np.degrees(np.arctan2(gradient[1], gradient[0]))
gradient_norm = np.linalg.norm(gradient)
table = experiment.print_table(
    {
        "direction": ["best of the grid", "gradient"],
        "angle (degrees)": [angles[derivatives.argmax()], gradient_angle],
        "directional derivative": [float(derivatives.max()), gradient_norm],
    }
)
curves = {"∇f · u": derivatives, "‖∇f‖": gradient_norm}
panel = lab.Lines(angles, curves, "angle of the unit vector u (degrees)")
experiment.save_figure(lab.draw("The directional derivative", {"": panel}), "slopes")
