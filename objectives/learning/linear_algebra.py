"""QR factorization of tall matrices, and rank tests on columns scaled to unit norm."""

import itertools
from collections.abc import Sequence

import numpy as np

from lab.execution import map_in_threads
from lab.problem import HostArray

# Singular values below this fraction of the largest count as zero. Rounding errors give about
# 1e-16, and the full-rank NIST problem Filip has 2e-10.
_RANK_TOLERANCE = 1e-13
_TILE_SIZE = 2**13  # The number of matrix entries that fit in the CPU cache.
_TILES_PER_CHUNK = 16  # One batched LAPACK call factorizes a chunk.
_MAX_LISTED_COLUMNS = 8


def compute_r_factor(blocks: Sequence[HostArray]) -> HostArray:
    """Return R in the QR factorization of `np.hstack(blocks)`.

    This is tall-skinny QR: it factorizes tiles of rows, stacks their R factors, and recurses.
    """
    row_count, column_count = len(blocks[0]), sum(block.shape[1] for block in blocks)
    tile_height = max(8 * column_count, _TILE_SIZE // column_count)
    if row_count <= 2 * tile_height:
        matrix = np.hstack(blocks) if row_count else np.zeros((1, column_count))
        return np.asarray(np.linalg.qr(matrix, "r"))
    chunk_height = _TILES_PER_CHUNK * tile_height

    def reduce_chunk(start: int) -> HostArray:
        rows = np.hstack([block[start : start + chunk_height] for block in blocks])
        tiles, remainder = np.split(rows, [len(rows) // tile_height * tile_height])
        r_factors = np.linalg.qr(tiles.reshape(-1, tile_height, column_count), "r")
        return np.vstack([*r_factors, remainder])

    starts = range(0, row_count, chunk_height)
    if tile_height * column_count <= _TILE_SIZE:
        chunks = map_in_threads(reduce_chunk, starts)
    else:  # LAPACK is already multithreaded on larger tiles.
        chunks = list(map(reduce_chunk, starts))
    return compute_r_factor([np.vstack(chunks)])


def compute_column_norms(matrix: HostArray) -> HostArray:
    """Return the Euclidean norm of each column, or 1 for a zero column."""
    norms = np.hypot.reduce(matrix, axis=0, initial=0)
    return np.where(norms > 0, norms, 1)


def compute_null_space(matrix: HostArray) -> HostArray:
    """Return, as rows, an orthonormal null-space basis of `matrix` with unit-norm columns."""
    is_wide = matrix.shape[0] < matrix.shape[1]
    svd = np.linalg.svd(matrix / compute_column_norms(matrix), full_matrices=is_wide)
    rank = np.count_nonzero(_RANK_TOLERANCE * svd.S[0] < svd.S)
    return svd.Vh[rank:]


def describe_collinearity(r_factor: HostArray, term_names: Sequence[str], row_count: int) -> str:
    """Return a message that names the linearly dependent columns, or "" if there are none."""
    if row_count < len(term_names):
        return (
            f"{row_count:,} rows cannot determine {len(term_names):,} coefficients. "
            "Use fewer columns, or a ridge penalty."
        )
    weights = np.linalg.norm(compute_null_space(r_factor), axis=0)
    dependent_terms = list(itertools.compress(term_names, weights > 1e-4 * weights.max()))
    columns = [repr(name) for name in dependent_terms if name != "intercept"]
    if not columns:
        return ""
    if len(columns) == 1:
        return (
            f"Column {columns[0]} is constant, so its coefficient is not unique. Remove the column."
        )
    if len(columns) > _MAX_LISTED_COLUMNS:
        columns[_MAX_LISTED_COLUMNS:] = ["…"]
    intercept_clause = " with the intercept" if "intercept" in dependent_terms else ""
    return (
        f"Columns {', '.join(columns)} are collinear{intercept_clause}, so their coefficients are "
        "not unique. Remove one column, or use a ridge penalty."
    )
