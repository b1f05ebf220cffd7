"""The settings that the docs give for PyTorch's optimizers, against PyTorch."""

import re
from pathlib import Path

import numpy as np
import pytest

import lab

torch = pytest.importorskip("torch")

PAGE = (Path(__file__).parents[3] / "docs" / "optimizers.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `torch\.optim\.(\w+)\((.*)\)` \| `(.*)` \|$", PAGE, re.M)


def test_every_table_row_is_parsed():
    assert len(ROWS) == 9


@pytest.mark.parametrize(("name", "settings", "expression"), ROWS)
def test_rule_matches_pytorch(name, settings, expression):
    rng = np.random.default_rng(0)
    magnitudes = np.geomspace(1e-11, 1e3, 15) * 10 ** np.sin(np.arange(300) / 20)[:, None]
    x, rule = rng.normal(size=15), eval(f"lab.{expression}", {"lab": lab})
    parameter = torch.tensor(x, requires_grad=True)
    reference = getattr(torch.optim, name)([parameter], **eval(f"dict({settings})"))
    state = rule.init(x)
    for g in magnitudes * rng.normal(size=magnitudes.shape):
        parameter.grad = torch.tensor(g)
        reference.step()
        change, state = rule.update(g, state, x)
        x = x + change
    np.testing.assert_allclose(x, parameter.detach().numpy(), rtol=1e-11, atol=1e-13)
