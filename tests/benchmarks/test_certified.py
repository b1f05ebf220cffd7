"""The selection of solvers on the command line of benchmarks/certified.py."""

import certified
import pytest


@pytest.mark.parametrize(
    ("argv", "expected_labels"),
    [
        ([], list(certified.SOLVERS)),
        (["TrustRegion", "BFGS"], ["lab TrustRegion", "lab BFGS"]),
        (["scipy BFGS", "lab LBFGS"], ["scipy BFGS", "lab LBFGS"]),
    ],
)
def test_only_the_named_solvers_are_selected(argv, expected_labels):
    assert list(certified.select_solvers(argv)) == expected_labels


def test_unknown_solver_is_rejected(capsys):
    with pytest.raises(SystemExit, match="2"):
        certified.select_solvers(["BGFS"])
    assert "unknown solver 'lab BGFS'" in capsys.readouterr().err
