"""Keep a fork from happening in the middle of a compile."""

import contextlib
import os


def make_forks_wait() -> None:
    """Have a fork wait for any compile in another thread.

    That thread would not exist in the child, so the child would find numba's lock held for ever,
    and LLVM in mid-change.
    """
    # Windows has no fork, and a newer numba may keep its lock elsewhere.
    with contextlib.suppress(AttributeError, ImportError):
        from numba.core.compiler_lock import global_compiler_lock

        lock = global_compiler_lock._lock
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
