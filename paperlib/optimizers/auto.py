"""The default method."""

from paperlib.optimizers.pso import cost, run

__all__ = ["cost", "run"]
