"""`stability_map` predicts where runs diverge."""

import numpy as np

import lab
import objectives


def test_momentum_diverges_exactly_where_contraction_exceeds_1(tmp_path):
    f = objectives.quadratic(6, condition=100, rotation=20)
    over = {"learning_rate": np.linspace(0.003, 0.05, 30), "momentum": np.linspace(0, 0.9, 20)}
    grid = lab.stability_map(f, lab.Momentum(), over, steps=20_000)
    data = lab.load(grid.save(tmp_path / "map.nc")).data
    is_unstable = 100 * data["learning_rate"] > 2 + 2 * data["momentum"]
    assert ((data["contraction"] > 1) == is_unstable).all()
    assert ((data["status"] == "diverged") == is_unstable).all()
    assert "theoretical stability limit" in [t.get_text() for t in grid.plot().legends[0].texts]
