"""What Paper A leaves open, and the readings under which its claims are judged."""

from paperlib.papers.ledger import Reading

READINGS = {
    "width": (
        Reading(
            "σ",
            1.0,
            "sigma=kernel_width(X)",
            "The paper gives no σ, but wants its kernel to separate clusters. At this width the "
            "kernel is neither flat nor saturated.",
        ),
        Reading(
            "σ/10",
            0.1,
            "sigma=kernel_width(X) / 10",
            "It also wants to resist outliers, which a narrow kernel does best.",
        ),
        Reading(
            "10σ",
            10.0,
            "sigma=kernel_width(X) * 10",
            "Its small fitness values suggest a wide kernel, unless it scaled the data or the sum.",
        ),
    ),
    "tolerance": (
        Reading(
            "a tolerance of 0.01%",
            1e-4,
            "scored(runs, tolerance=1e-4)",
            'It counts the generations "required to achieve this fitness level", and prints that '
            "level to five digits. It infers the cost from that count, so both share it.",
        ),
        Reading(
            "a tolerance of 0.1%",
            1e-3,
            "scored(runs, tolerance=1e-3)",
            "Its counts may be read from its plots, where a smaller change would not show.",
        ),
    ),
}
