"""Ctrl-C during a compilation, sent from the places where Python would lose it."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba.core import event
from numba.core.codegen import JITCodeLibrary

from paperlib.compiled import rule


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.fixture
def outer():
    """A function that is yet to be compiled, as is the one that it calls."""
    inner = rule(lambda x: 2 * x)
    return rule(lambda x: inner(x) + 1)


@pytest.fixture
def stop_inside_llvm(monkeypatch):
    """Sends one interrupt from the callback by which LLVM hands over its machine code."""
    engine = rule(lambda: 0).targetctx.codegen()._engine._ee
    unsent = [signal.SIGINT]

    def interrupted(module, code):
        if unsent and module.name.startswith("outer."):
            signal.raise_signal(unsent.pop())
        JITCodeLibrary._object_compiled_hook(module, code)

    monkeypatch.setattr(engine, "_object_cache_notify", interrupted)


def test_a_stop_inside_llvm_stops_and_the_call_then_works(outer, stop_inside_llvm):
    with pytest.raises(KeyboardInterrupt):
        outer(3)
    assert not outer.signatures  # it did not wait for the whole compilation
    assert outer(3) == 7


@pytest.mark.parametrize("passes", [1, 9, 25, 45, "the last"])
def test_a_stop_inside_a_destructor_stops_before_the_next_pass(outer, passes):
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    class Stopper(event.Listener):
        finished, sent_at = 0, None

        def on_start(self, _):
            pass

        def on_end(self, happening):
            self.finished += sys.exception() is None
            is_last = happening.kind == "numba:compile" and outer.signatures
            if self.sent_at is None and (is_last or self.finished == passes):
                self.sent_at = self.finished
                Doomed()

    kind = "numba:compile" if passes == "the last" else "numba:run_pass"
    with event.install_listener(kind, stopper := Stopper()), pytest.raises(KeyboardInterrupt):
        outer(3)
    assert stopper.finished == stopper.sent_at
    assert outer(3) == 7


def test_a_programs_own_handler_is_called_and_kept(outer, stop_inside_llvm):
    calls = []
    mine = lambda number, _frame: calls.append(number)  # noqa: E731
    signal.signal(signal.SIGINT, mine)
    assert outer(3) == 7
    assert calls == [signal.SIGINT]
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is mine


def test_another_thread_may_compile(outer):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(outer, 3).result() == 7
