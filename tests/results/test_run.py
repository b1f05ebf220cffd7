"""The properties of `Run`."""

import dataclasses

import numpy as np
import pytest
from result_examples import get_result

import lab


@pytest.mark.parametrize("status", lab.Status)
def test_status_code_is_the_index_of_the_status(status):
    expected, run = list(lab.Status).index(status), get_result("run")
    run = dataclasses.replace(run, outcome=run.outcome._replace(status=np.int8(expected)))
    assert (type(run.status_code), run.status_code, run.status) == (int, expected, status)
