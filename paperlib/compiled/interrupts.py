"""Makes Ctrl-C, or Jupyter's Stop button, stop a compilation.

Python raises KeyboardInterrupt in whatever Python code runs next. During a compilation that is
often a callback from LLVM or a destructor, where errors are ignored, or code that leaves numba half
set up. So while numba compiles, the signal is only noted, and it is acted on before the next pass.
"""

import signal
import threading
from typing import Any

from numba.core import event


class _HeldSignal(event.Listener):
    depth = 0  # one compilation starts others
    handler: Any = None  # the program's own
    pending = False

    def notify(self, happening: event.Event) -> None:
        if threading.current_thread() is threading.main_thread():  # no other receives signals
            super().notify(happening)

    def on_start(self, happening: event.Event) -> None:
        if happening.kind == "numba:run_pass":
            self.deliver()
            return
        if self.depth == 0:
            self.handler = signal.getsignal(signal.SIGINT)
            if callable(self.handler):
                signal.signal(signal.SIGINT, self.note)
        self.depth += 1

    def on_end(self, happening: event.Event) -> None:
        if happening.kind == "numba:compiler_lock" and self.depth:
            self.depth -= 1
            if self.depth == 0 and callable(self.handler):
                signal.signal(signal.SIGINT, self.handler)
                self.deliver()

    def note(self, *_: Any) -> None:
        self.pending = True

    def deliver(self) -> None:
        if self.pending:
            self.pending = False
            self.handler(signal.SIGINT, None)


_held = _HeldSignal()
event.register("numba:compiler_lock", _held)
event.register("numba:run_pass", _held)
