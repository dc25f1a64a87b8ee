"""Python's side of a run: it opens the books, answers compiled code, and reads the result."""

import ctypes
from collections.abc import Callable, Generator
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult

from paperlib.compiled import NO_CONTEXT, Array, Context
from paperlib.compiled.pointers import address, boxed, remember_type
from paperlib.optimizers._books import OBJECTIVE, TALLY, VIOLATION, Books, Stop
from paperlib.optimizers._constraints import Constraints
from paperlib.optimizers._problem import Compiled, Objective, as_number
from paperlib.optimizers._search import Search

Callback = Callable[[OptimizeResult], Any]


class Run:
    """One search of a box. Its iterations end after cost[0] + t·cost[1] evaluations."""

    def __init__(
        self,
        fun: Objective,
        constraints: Constraints | Compiled | None,
        box: Array,
        whole: NDArray[np.int64],
        rng: np.random.Generator,
        *,
        budget: int,
        cost: tuple[int, int],
        target: float,
        callback: Callback | None,
        population: int,
    ) -> None:
        self.fun, self.constraints, self.cost, self.callback = fun, constraints, cost, callback
        self.error: BaseException | None = None
        self.called_off = False
        self.gap, self.last_pause = 1, monotonic()  # iterations between pauses
        self.improvements: list[Array] = []

        tallies = np.zeros(1, (np.record, TALLY))
        self.tally = tally = tallies[0]
        tally.budget, tally.target, tally.rank, tally.value = budget, target, np.inf, np.nan
        tally.next_pause = sum(cost)
        tally.compiled, tally.constrained = isinstance(fun, Compiled), constraints is not None
        tally.compiled_constraints = isinstance(constraints, Compiled)
        context, shift, dim = NO_CONTEXT, np.empty(0), len(box)
        if isinstance(fun, Compiled):
            context, tally.zoom, tally.noisy = _checked(fun.context), 1 / fun.scale, fun.noisy
            if fun.shift is not None or fun.scale != 1:
                shift = np.zeros(dim) + (0 if fun.shift is None else fun.shift)
        self.server = self._serve()
        next(self.server)
        self.books = books = Books(
            tally=tallies,
            lower=box[:, 0].copy(),
            upper=box[:, 1].copy(),
            whole=whole.astype(np.int64),
            shift=shift,
            objective=_address(fun),
            constraints=_address(constraints),
            context=context,
            python=ctypes.CFUNCTYPE(ctypes.c_double)(self.server.__next__),
            rng=rng,
            point=np.zeros(dim),
            best=box[:, 0].copy(),
            answer=box[:, 0].copy(),
            log=np.empty((4096, 2)),
            recent=np.full((population if callback else 0, dim + 1), np.nan),
        )
        view = books.lower.copy(), books.upper.copy(), books.best, rng, boxed(remember_type(books))
        self.search = remember_type(Search(*view))

    def perform(self, method: Callable[[], Any]) -> OptimizeResult:
        """Let a method search until it returns or is stopped."""
        tally = self.tally
        try:
            method()
        except Stop:
            pass
        except (Exception, SystemExit) as error:
            if tally.spent < tally.budget:  # or else it is only the end of the run, rewrapped
                self.error = error
        finally:
            tally.budget = tally.spent
            self.server.close()
        if self.error is None and tally.spent == tally.outside:
            self.error = ValueError("the method evaluated no point inside the box")
        if self.error is None and np.isnan(tally.value):
            self.error = ValueError(f"the objective was NaN at all {tally.spent:,} points tried")
        if self.error is not None:
            vars(self.error).update(nfev=int(tally.spent), outside=int(tally.outside))
            raise self.error
        return self._result()

    def _serve(self) -> Generator[float, None, None]:
        """Answer the requests of compiled code.

        An exception cannot cross compiled code, so it is put aside. A generator resumes inside
        its `try`, whereas a function would meet a waiting Ctrl-C before reaching one.
        """
        fun: Any = self.fun
        constraints: Any = self.constraints
        try:
            yield 0.0
            point, request = self.books.point, self.books.tally["request"].data
            while True:
                if request[0] == OBJECTIVE:
                    value = fun(point.copy())
                    yield value if isinstance(value, float) else as_number(value)
                elif request[0] == VIOLATION:
                    constraints.repair(point)
                    yield constraints.violation(point)
                else:
                    self._pause()
                    yield 0.0
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error, self.tally.failed = error, True
            yield 0.0

    def _pause(self) -> None:
        """Empty the log, call the callback if an iteration has ended, and set the next pause."""
        tally, (before, each) = self.tally, self.cost
        self._collect()
        if tally.spent < tally.next_pause:
            return
        if not self.callback and monotonic() - self.last_pause < 0.05:
            self.gap *= 4  # often enough for Ctrl-C, and seldom enough to cost nothing
        done, self.last_pause = (tally.spent - before) // each, monotonic()
        tally.next_pause = before + each * (done + self.gap)
        if self.callback:
            recent = np.roll(self.books.recent, -tally.spent, axis=0)
            state = OptimizeResult(
                **self._best(),
                nit=int(done),
                population=self._as_evaluated(recent[:, :-1]),
                population_energies=recent[:, -1],
            )
            try:
                self.called_off = bool(self.callback(state))
            except StopIteration:
                self.called_off = True
            if self.called_off:
                tally.budget = tally.spent

    def _collect(self) -> None:
        self.improvements.append(self.books.log[: self.tally.logged].copy())
        self.tally.logged = 0

    def _as_evaluated(self, points: Array) -> Array:
        """The points that the objective was given in place of these rows."""
        points, whole = points.copy(), self.books.whole
        points[:, whole] = np.rint(points[:, whole]) + 0.0
        if isinstance(self.constraints, Constraints):
            for x in points:
                self.constraints.repair(x)
        return points

    def _best(self) -> dict[str, Any]:
        tally = self.tally
        return {
            "x": self._as_evaluated(self.books.answer[None])[0],
            "fun": float(tally.value),
            "violation": float(tally.violation),
            "nfev": int(tally.spent),
        }

    def _result(self) -> OptimizeResult:
        self._collect()
        improvements, best = np.concatenate(self.improvements), self._best()
        before, each = self.cost
        evaluations = np.append(np.arange(before + each, best["nfev"], each), best["nfev"])
        found = np.searchsorted(improvements[:, 0], evaluations, side="right")
        success, message = self._verdict()
        return OptimizeResult(
            **best,
            success=success,
            message=message,
            nit=len(evaluations),
            history=np.append(np.inf, improvements[:, 1])[found],
            evaluations=evaluations,
            improvements=improvements,
            outside=int(self.tally.outside),
        )

    def _verdict(self) -> tuple[bool, str]:
        tally = self.tally
        if tally.violation != 0:
            return False, "No point met the constraints with a value; x violates them least."
        if not np.isfinite(tally.value):
            return False, f"The lowest value found is {tally.value}."
        if tally.value <= tally.target:
            return True, "The target was reached."
        ending = "The callback stopped the run" if self.called_off else "The run ended"
        if tally.target > -np.inf:
            return False, f"{ending} before the target was reached."
        return True, f"{ending} after {tally.spent:,} evaluations."


def _checked(context: Context) -> Context:
    """A context of exactly the type that the compiled code takes."""
    blocks, constants, room = (np.require(part, float, ["C", "W"]) for part in context)
    if (blocks.ndim, constants.ndim, room.ndim) != (3, 1, 2):
        raise ValueError("a context is three arrays, of three, one and two dimensions")
    return blocks, constants, room


def _address(function: object) -> Any:
    if not isinstance(function, Compiled):
        return 0
    return address(function.formula)
