"""Invalid arguments give a one-line message on stderr and exit status 2."""

import pytest


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("rase bowl", "Did you mean 'race'"),
        ("race", "required: objective"),
        ("race rosenbrok", "Did you mean 'rosenbrock'"),
        ("race rosenbrok(10)", "Did you mean 'rosenbrock'"),
        ("race rosenbrock(dim=3)", "dimension"),
        ("race bowl(dimension=3)", "Choose from: none"),
        ("race x+*2", "does not parse"),
        ("race bowl Adamm", "Did you mean 'Adam'"),
        ("race bowl optax.adma", "Did you mean 'adam"),
        ("race bowl optax.adam", "learning_rate"),
        ("race bowl Adam(-1)", "at least 0"),
        ("race bowl Adam(print(1))", "Unknown optimizer 'print'"),
        ("race bowl Adam(1+x)", "Cannot parse the arguments"),
        ("race bowl Adam(1,learning_rate=2)", "multiple values for learning_rate"),
        ("sweep bowl TrustRegion", "no learning rate"),
        ("race bowl --start 1,2,3", "shape (2,)"),
        ("race bowl --start a,b", "as numbers"),
        ("race bowl --setps 5", "Did you mean '--steps'"),
        ("race bowl --steps many", "--steps"),
        ("race bowl --gif", "--gif requires --out"),
        ("race bowl --out custom.py/x", "not a writable directory"),
        ("race custom.py:los", "Did you mean 'loss'"),
        ("race custom.py", "custom.py:loss"),
        ("race missing.py:loss", "no file"),
        ("sweep bowl --over learning_rate", "Cannot parse --over"),
        ("sweep bowl --over learning_rate=1:2:5:exp", "Cannot parse --over"),
        ("sweep bowl --over learning_rate=0:1:5:log", "must be positive, not 0:1"),
        ("sweep bowl --over rate=1,2", "Unknown GD hyperparameter"),
        ("compare Adam --on bowl --space b1=0.5", "Cannot parse --space"),
        ("check Newton", "cannot be cross-checked"),
        ("report custom.py", "not a result"),
    ],
)
def test_invalid_arguments_are_reported(run_command, command_line, expected_message):
    output = run_command(*command_line.split(), expected_status=2)
    (line,) = output.err.removeprefix("loading\n").splitlines()
    assert expected_message in line
    assert not output.out
