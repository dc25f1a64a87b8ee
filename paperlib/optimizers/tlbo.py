"""Teaching-learning-based optimisation (Rao, Savsani and Vakharia 2011).

It follows the Yarpiz MATLAB program, by Mostapha Kalami Heris. Equation numbers are Paper A's.
"""

import numpy as np

from paperlib.compiled import Array, in_place, kernel, rule
from paperlib.optimizers._draws import uniform
from paperlib.optimizers._search import Search, assign, evaluate, evaluate_all


@rule
def teacher_step(x: float, teacher: float, M: float, T_f: int, r: float) -> float:
    return x + r * (teacher - T_f * M)  # Eq. 10 and 12


@rule
def learner_step(x: float, y: float, y_is_better: bool, r: float) -> float:
    return x + r * (y - x if y_is_better else x - y)  # Eq. 14 and 13


@rule
def teacher_phase(search: Search, X: Array, f: Array) -> None:
    """Each learner tries a step along the line from the class's mean M to its best member."""
    N, dim = X.shape
    teacher, M, trial = X[f.argmin()].copy(), _mean(X), np.empty(dim)
    r, U = uniform(search.rng, N, dim), uniform(search.rng, N, 1)
    for i in range(N):
        T_f = 1 if U[i, 0] < 0.5 else 2  # Eq. 11
        for j in range(dim):
            trial[j] = teacher_step(X[i, j], teacher[j], M[j], T_f, r[i, j])
        keep_if_better(search, X, f, i, trial)


@rule
def learner_phase(search: Search, X: Array, f: Array) -> None:
    """Each learner tries a step toward a random classmate if it is better, and away if not."""
    N, dim = X.shape
    r, U, trial = uniform(search.rng, N, dim), uniform(search.rng, N, 1), np.empty(dim)
    for i in range(N):
        k = (i + 1 + int((N - 1) * U[i, 0])) % N  # anyone but i
        for j in range(dim):
            trial[j] = learner_step(X[i, j], X[k, j], f[k] < f[i], r[i, j])
        keep_if_better(search, X, f, i, trial)


@in_place
def keep_if_better(search: Search, X: Array, f: Array, i: int, trial: Array) -> None:
    value = evaluate(search, trial)
    if value < f[i]:
        assign(X[i], trial)
        f[i] = value


@rule
def run(search: Search, X: Array, T: int, replace_worst: bool = False) -> None:
    f = evaluate_all(search, X)
    for _ in range(T):
        teacher_phase(search, X, f)
        learner_phase(search, X, f)
        if replace_worst:  # Paper A's addition, in its section 3.1
            worst, best = f.argmax(), f.argmin()
            assign(X[worst], X[best])
            f[worst] = f[best]


@kernel
def _mean(X: Array) -> Array:
    total = np.zeros(X.shape[1])
    for i in range(len(X)):
        for j in range(len(total)):
            total[j] += X[i, j]
    for j in range(len(total)):
        total[j] /= len(X)
    return total


def cost(N: int) -> tuple[int, int]:
    return N, 2 * N
