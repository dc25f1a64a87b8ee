"""Longer steps than the plain update's, by limited-memory BFGS (Nocedal, 1980).

The plain update is a step downhill on J. Centre k has a *mass*, Σ weight; J's slope there is in
proportion to Σ weight·(v - x); and the update moves it by -slope / mass. That would be Newton's
step if the memberships stood still. They follow the centres, so J is flatter than the mass says,
and the step falls short. How the slope changed over the last few moves shows how much flatter.
"""

import numpy as np

from paperlib.compiled import Array, kernel

MEMORY = 6  # moves


@kernel
def leap(
    memory: Array, count: int, V0: Array, totals0: Array, V: Array, totals: Array
) -> tuple[Array, int]:
    """Remember the move from V0 to V. Return the next centres, and the count of moves remembered.

    `totals` are a sweep's, and `memory` is 2 × MEMORY × V.size. With a count of 0 returned, the
    next centres are the plain update's.
    """
    (c, d), size = V.shape, V.size
    moves, turns, newest = memory[0], memory[1], count % MEMORY  # a turn is a change of slope
    step, mass, share = np.empty(size), np.empty(size), np.empty(MEMORY)
    curvature = expected = 0.0
    for i in range(size):
        k, f = i // d, i % d
        mass[i] = totals[k, d] + 1e-290
        step[i] = totals[k, f] - totals[k, d] * V[k, f]  # minus the slope
        moves[newest, i] = V[k, f] - V0[k, f]
        turns[newest, i] = totals0[k, f] - totals0[k, d] * V0[k, f] - step[i]
        curvature += turns[newest, i] * moves[newest, i]
        expected += turns[newest, i] * (turns[newest, i] / mass[i])
    count = count + 1 if curvature > 0 else 0  # where J curves down, there is no bottom to aim at
    stretch, oldest = max(curvature / expected, 1.0) if count else 1.0, max(count - MEMORY, 0)

    # Take out of the slope what the remembered turns explain, ...
    for t in range(count - 1, oldest - 1, -1):
        j = t % MEMORY
        share[j] = _dot(moves[j], step) / _dot(moves[j], turns[j])
        for i in range(size):
            step[i] -= share[j] * turns[j, i]
    # ... treat the rest as the plain update would, ...
    for i in range(size):
        step[i] *= stretch / mass[i]
    # ... and add the moves that go with those turns.
    for t in range(oldest, count):
        j = t % MEMORY
        amount = share[j] - _dot(turns[j], step) / _dot(moves[j], turns[j])
        for i in range(size):
            step[i] += amount * moves[j, i]

    following = np.empty((c, d))
    for i in range(size):
        following[i // d, i % d] = V[i // d, i % d] + step[i]
    return following, count


@kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
