"""First-order rules, each written for one array in the symbols of its paper.

In the formulas, x is the array of parameters, g its gradient, η the learning rate, and t = 1, 2, …
the step.
"""
