"""Random search, the baseline that any optimiser should beat."""

from paperlib.compiled import Array, rule
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, evaluate_all


@rule
def run(search: Search, X: Array, T: int) -> None:
    N, dim = X.shape
    lower, upper = search.lower, search.upper
    for _ in range(T):
        evaluate_all(search, X)
        U = uniform(search.rng, N, dim)
        for i in range(N):
            for j in range(dim):
                X[i, j] = lower[j] + (upper[j] - lower[j]) * U[i, j]
