"""The kernels at every vector width and on other processors, and the limits on threads."""

import os
import re
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from threadpoolctl import threadpool_limits

from paperlib.clustering import threads
from paperlib.clustering.arithmetic import fill_euclidean, raised_to
from paperlib.clustering.equations import memberships
from paperlib.clustering.shortcuts import shares
from paperlib.files import ROOT

AGAINST_NUMPY = """
import numpy as np
from paperlib.clustering import arithmetic as fast
from paperlib.clustering.shortcuts import harmonic_total
from paperlib.compiled.lanes import WIDTH
rng = np.random.default_rng(0)
for c, d, n in [(c, d, 16 * (1 + d % 3)) for c in range(1, 10) for d in (1, 2, 3, 4, 8)]:
    X, V, D, totals = rng.random((d, n)), rng.random((c, d)), np.empty((c, n)), np.zeros((c, d + 1))
    fast.fill_euclidean(D, X, V)
    assert np.allclose(D, ((X - V[:, :, None]) ** 2).sum(axis=1))
    fast.add_moments(totals, D, X)
    assert np.allclose(totals, np.c_[D @ X.T, D.sum(axis=1)])
    assert np.isclose(harmonic_total(D, X[0]), X[0] @ (1 / (1 / D).sum(axis=0)))
    assert (fast.two_nearest(D)[0] == D.argmin(axis=0)).all()
print(WIDTH)
"""
FOR_ARM = """
import re
from llvmlite import binding
binding.initialize_all_targets(), binding.initialize_all_asmprinters()
arm = binding.Target.from_triple("arm64-apple-darwin").create_target_machine("apple-m1", opt=3)
for kernel in fast.fill_euclidean, fast.add_moments:
    (text,) = kernel.inspect_llvm().values()
    text = re.sub(r'(?m)^target .*|"target-(cpu|features)"=".*?"', "", text)
    print(arm.emit_assembly(binding.parse_assembly(text)))
"""


def python(script, folder=ROOT, **variables):
    environment = os.environ | {"PYTHONPATH": str(folder), **variables}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("width", [8, 16])
def test_each_vector_width_agrees_with_numpy(tmp_path, width):
    """LLVM splits or joins lanes for this processor, so any width runs anywhere."""
    shutil.copytree(ROOT / "paperlib", tmp_path / "paperlib")
    lanes = tmp_path / "paperlib/compiled/lanes.py"
    text = re.sub(r"(?m)^WIDTH = .*", f"WIDTH = {width}", lanes.read_text("utf-8"))
    lanes.write_text(text, "utf-8")
    assert int(python(AGAINST_NUMPY, tmp_path)) == width


def test_the_narrowest_lanes_agree_too_and_are_plain_vector_loops_on_arm(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    width, assembly = python(AGAINST_NUMPY + FOR_ARM, **generic).split("\n", 1)
    assert width == "4"
    blocks = re.split(r"(?m)^LBB.*|^\s+(?:b\.\w+|tbn?z|cbn?z)\s.*", assembly)
    products = [len(re.findall(r"fmla\.2d", block)) for block in blocks]
    assert sum(count >= 8 for count in products) >= 2  # with no branch between them


@given(st.sampled_from([1 + 2.0**-k for k in range(11)] + [1.01, 1.7, 3, 5, 9]), st.integers(1, 6))
@settings(deadline=None, derandomize=True)
def test_compiled_powers_agree_with_numpy(m, c):
    D = np.random.default_rng(c).random((c, 16))
    D[:2, 0] = D[0, 1] = 0  # rows on two centres, and on one
    U = memberships(D, m)
    assert memberships.compiled(D, m) == approx(U, rel=1e-11, abs=1e-140)
    assert shares(U, D, m) == approx(U**m, rel=1e-11, abs=1e-140)
    assert raised_to.compiled(D, m - 1) == approx(D ** (m - 1), rel=1e-11)


def test_rows_that_are_not_padded_are_refused():
    with pytest.raises(ValueError, match="padded"):
        fill_euclidean(np.empty((1, 17)), np.ones((2, 17)), np.ones((1, 2)))


def test_threadpoolctl_keeps_the_work_in_this_thread():
    with threadpool_limits(1):
        used = threads.in_pieces(lambda _: threading.get_ident(), 64, 2**30)
    assert len(used) > 1
    assert set(used) == {threading.get_ident()}


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_a_variable_limits_the_threads(variable):
    script = "from paperlib.clustering.threads import thread_limit; print(thread_limit())"
    assert int(python(script, **{variable: "1"})) == 1


def test_a_cpu_quota_limits_the_threads(monkeypatch):
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    monkeypatch.setattr(threads, "_machine", threads._machine.__wrapped__)
    assert threads.thread_limit() == 1
