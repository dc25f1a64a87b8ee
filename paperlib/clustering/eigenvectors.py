"""The smoothest patterns on a graph: its normalised Laplacian's eigenvectors of least eigenvalue.

Averaging over neighbours makes every other pattern fade, so it is repeated on a few more vectors
than are wanted. Chebyshev's recurrence does that in far fewer steps (Zhou and Saad, 2007). On a
flat or thin graph even that is slow, but there the Laplacian is cheap to factor.
"""

from math import acosh, ceil

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from paperlib.clustering.rows import Labels, aligned
from paperlib.compiled import Array, kernel
from paperlib.compiled.lanes import PADDING, load, store, stretches, zeros

Eigenpairs = tuple[Array, Array]  # values from the least, and a column for each
SPARE = 8  # vectors beyond those wanted, at least
FADING = 1e5  # in one round. Much more, and the vectors would be too alike to tell apart.
MAX_STEPS = 1000
TOLERANCE = 1e-11  # of |Ly - λy|


def smoothest_vectors(graph: sparse.csr_matrix, d: int, c: int, rng: Generator) -> Eigenpairs:
    """The first c eigenvalues and vectors of the graph of some rows with d features."""
    scaling = sparse.diags(1 / np.sqrt(graph @ np.ones(graph.shape[0])))
    averaging = sparse.csr_matrix(scaling @ graph @ scaling)  # the Laplacian is 1 less this
    found = by_averaging(averaging, c, rng) if d > 2 else None
    return found or by_factoring(averaging, c, rng)


def by_averaging(A: sparse.csr_matrix, c: int, rng: Generator) -> Eigenpairs | None:
    """None if it would take too many steps."""
    n, width = A.shape[0], PADDING * ceil((c + max(SPARE, c / 4)) / PADDING)
    if n < 4 * width:
        return None
    links = A.indptr.astype(np.int64), A.indices.astype(np.int64), A.data
    Y, previous, left = aligned(n, width), aligned(n, width), MAX_STEPS
    Y[:], edge = rng.uniform(-1, 1, Y.shape), 0.7
    while True:
        # Patterns whose factor lies between -1 and `edge` stay as they are, and the rest grow.
        middle, radius = (edge - 1) / 2, (edge + 1) / 2
        steps = ceil(acosh(FADING) / acosh((1 - middle) / radius + 1e-12))
        if 3 * steps > left:
            return None
        left -= steps
        _step(previous, Y, *links, middle, 1 / radius, 0.0)
        for _ in range(steps - 1):
            Y, previous = previous, Y
            _step(previous, Y, *links, middle, 2 / radius, 1.0)

        # The best eigenvectors that these vectors span (Rayleigh and Ritz).
        Y[:] = np.linalg.qr(previous)[0]
        _step(previous, Y, *links, 0.0, 1.0, 0.0)
        factors, mix = np.linalg.eigh(Y.T @ previous)
        factors, mix = factors[::-1], mix[:, ::-1]
        Y[:], edge = Y @ mix, factors[-1]
        errors = previous @ mix[:, :c] - factors[:c] * Y[:, :c]
        if np.linalg.norm(errors, axis=0).max() < TOLERANCE:
            return 1 - factors[:c], Y[:, :c]


@kernel
def _step(
    out: Array,
    Y: Array,
    starts: Labels,
    others: Labels,
    weights: Array,
    middle: float,
    scale: float,
    old: float,
) -> None:
    """out = scale·(A - middle)·Y - old·out, where A is the sparse matrix of the three arrays."""
    for i in range(len(Y)):
        for j in stretches(Y.shape[1]):
            average = zeros()
            for link in range(starts[i], starts[i + 1]):
                average = average + weights[link] * load(Y, (others[link], j))
            new = scale * (average - middle * load(Y, (i, j)))
            store(out, (i, j), new - load(out, (i, j)) if old else new)


def by_factoring(A: sparse.csr_matrix, c: int, rng: Generator) -> Eigenpairs:
    """Lanczos's method on the Laplacian's inverse, whose greatest eigenvalues stand far apart."""
    n, shift = A.shape[0], 1e-5
    one = sparse.identity(n, format="csc")
    L = one - A.tocsc()
    # Told that the matrix is symmetric, the solver is several times as fast as scikit-learn's.
    symmetric = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    factors = splu(L + shift * one, "MMD_AT_PLUS_A", **symmetric)
    inverse = LinearOperator((n, n), factors.solve, dtype=float)
    values, vectors = eigsh(L, c, sigma=-shift, OPinv=inverse, v0=rng.uniform(-1, 1, n))
    return np.sort(values), vectors[:, values.argsort()]
