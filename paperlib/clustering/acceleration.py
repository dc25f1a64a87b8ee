"""Longer steps than the plain update's, by limited-memory BFGS (Nocedal, 1980).

The plain update is a step downhill on J. Centre k has a *mass*, Σ weight; J's slope there is in
proportion to Σ weight·(v - x); and the update moves it by -slope / mass. That would be Newton's
step if the memberships stood still. They follow the centres, so J is flatter than the mass says,
and the step falls short. How the slope changed over the last few moves shows how much flatter.
"""

import numpy as np

from paperlib.compiled import Array, in_place
from paperlib.compiled.algebra import dot

MEMORY = 6  # moves


def blank_memory(size: int) -> tuple[Array, ...]:
    """Room for `leap`: past moves, their turns (changes of slope), and three vectors to work in."""
    moves, turns = np.empty((MEMORY, size)), np.empty((MEMORY, size))
    return moves, turns, np.empty(size), np.empty(size), np.empty(MEMORY)


@in_place
def leap(
    target: Array, memory: tuple, count: int, V0: Array, totals0: Array, V: Array, totals: Array
) -> int:
    """Remember the move from V0 to V, write the next centres into `target`, and count the moves.

    `totals` are a sweep's. The count drops to 0 where J curves down, with no bottom to aim at.
    """
    moves, turns, step, mass, share = memory
    (c, d), move, turn = V.shape, moves[count % MEMORY], turns[count % MEMORY]
    expected = 0.0  # what move·turn would be if the masses were the curvature
    for k in range(c):
        for f in range(d):
            i = k * d + f
            mass[i] = totals[k, d] + 1e-290
            step[i] = totals[k, f] - totals[k, d] * V[k, f]  # minus the slope
            move[i] = V[k, f] - V0[k, f]
            turn[i] = totals0[k, f] - totals0[k, d] * V0[k, f] - step[i]
            expected += turn[i] * (turn[i] / mass[i])
    if not dot(move, turn) > 0:
        return 0
    stretch, kept = max(dot(move, turn) / expected, 1.0), count + 1 if count < MEMORY else MEMORY

    # Take out of the slope what the remembered turns explain, newest first, ...
    for age in range(kept):
        j = (count - age) % MEMORY
        share[j] = dot(moves[j], step) / dot(moves[j], turns[j])
        _add(step, -share[j], turns[j])
    # ... treat the rest as the plain update would, ...
    for i in range(len(step)):
        step[i] *= stretch / mass[i]
    # ... and add the moves that go with those turns.
    for age in range(kept - 1, -1, -1):
        j = (count - age) % MEMORY
        _add(step, share[j] - dot(turns[j], step) / dot(moves[j], turns[j]), moves[j])

    for k in range(c):
        for f in range(d):
            target[k, f] = V[k, f] + step[k * d + f]
    return count + 1


@in_place
def _add(a: Array, amount: float, b: Array) -> None:
    for i in range(len(a)):
        a[i] += amount * b[i]
