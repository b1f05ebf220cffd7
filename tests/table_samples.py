"""Sample tables that the tests of `objectives.tables` share."""

import numpy as np

PLAIN_CSV = "area,rooms,price\n2104.5,3,399.9\n1600.25,3,-329.9\n2400,4,3.69e2\n"
PLAIN_ROWS = [[2104.5, 3, 399.9], [1600.25, 3, -329.9], [2400, 4, 369]]
HEADERLESS_CSV = PLAIN_CSV.partition("\n")[2]
GERMAN_CSV = PLAIN_CSV.replace(",", ";").replace(".", ",")
AREA = np.array([931, 1392, 2104, 1650, 2875, 1210, 1777, 986, 2450, 1533])
ROOMS = np.array([2, 3, 4, 2, 5, 1, 3, 2, 5, 4])
HOUSE_ROWS = np.column_stack([AREA, ROOMS, 1000 + 200 * AREA + 5000 * ROOMS]).astype(float)
HOUSE_HEADER = "area,rooms,price\n"


def format_rows(*rows, labels=None):
    lines = [",".join(f"{value:.12g}" for value in row) + "\n" for row in np.vstack(rows)]
    return "".join(lines if labels is None else map("{},{}".format, labels, lines))


def assert_house_rows(table):
    assert np.column_stack(table).tolist() == HOUSE_ROWS.tolist()
