import numpy as np
import pytest

from paperlib import benchmark, center_bias, chaos_placebo, chaotic_map, minimize

SMALL = {"runs": 8, "max_evaluations": 600, "n_jobs": 1}


def test_a_pull_to_the_centre_is_found_and_random_search_is_cleared():
    def shrinking(fun, bounds, max_evaluations, rng):
        for t in range(40):
            fun(rng.uniform(*bounds.T) * 0.5**t)

    biased = center_bias(shrinking, ["F1", "F9"], dim=5, **SMALL)
    assert biased.biased.all() and (biased.effect == 1).all() and (biased.centred == 1e-8).all()
    assert not center_bias("random", ["F1", "F9"], dim=5, **SMALL).biased.any()
    with pytest.raises(ValueError, match="F8 has no known optimum near the centre"):
        center_bias("random", ["F8"])


def test_each_placebo_keeps_what_it_should_of_the_orbit():
    given, orbit = [], chaotic_map("sine", 600, normalized=True)

    def needs_order(fun, bounds, max_evaluations, rng, chaos):
        given.append(chaos)
        fun([abs(np.sin(np.pi * chaos[:-1]) - chaos[1:]).mean()])

    result = chaos_placebo(needs_order, "sine", [("line", sum, [(0, 1)])], **SMALL)
    assert result.wins().wins.to_dict() == {"shuffled": 1, "noise": 1, "constant": 1}
    chaos, shuffled, noise, constant, _, shuffled_again = given[:6]
    assert chaos.tolist() == orbit.tolist() and sorted(shuffled) == sorted(orbit)
    assert (shuffled != shuffled_again).any() and not np.isin(noise, orbit).any()
    assert set(constant) == {orbit.mean()}


def test_the_chaotic_arm_of_a_built_in_method_is_that_method():
    f, keywords = benchmark("F1", 3), {"method": "woa", "population": 20, "mixing": "replaced"}
    first = chaos_placebo(keywords, "tent", f, **SMALL).runs.iloc[0]
    direct = minimize(f, chaos="tent", max_evaluations=600, rng=first.seed, **keywords)
    assert first.best == direct.fun
    with pytest.raises(TypeError, match="parameter called chaos"):
        chaos_placebo(lambda fun, bounds, max_evaluations, rng: None)
