"""How much does momentum accelerate gradient descent on an ill-conditioned quadratic?"""

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
kappa = 100  # The condition number.
sqrt_kappa = kappa**0.5
f = objectives.quadratic(condition=kappa, rotation=30)

# The textbook hyperparameters for each method, and the linear convergence rate that they give.
rho = (sqrt_kappa - 1) / (sqrt_kappa + 1)
optimizers = {
    "GD": lab.GD(2 / (kappa + 1)),
    "heavy ball": lab.Momentum(4 / (sqrt_kappa + 1) ** 2, momentum=rho**2),
    "Nesterov": lab.Nesterov(1 / kappa, momentum=rho),
}
theoretical_rates = {
    "GD": (kappa - 1) / (kappa + 1),
    "heavy ball": rho,
    "Nesterov": 1 - 1 / sqrt_kappa,
}

rows = []
for name, optimizer in optimizers.items():
    explanation = lab.explain(f, optimizer, steps=3000)
    rows.append(
        {
            "optimizer": name,
            "steps": explanation.run.steps,
            "measured rate": explanation.rates["measured"],
            "theoretical rate": theoretical_rates[name],
        }
    )
table = experiment.print_table(rows)
experiment.save_figure(lab.race(f, optimizers, steps=3000).plot(), "race")
