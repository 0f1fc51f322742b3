"""Keeps a forked child out of its parent's connections.

The sidecar learns of a process's death when its attach stream closes, and a socket stays open for as long as any
process has a copy of it.
"""

import os
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn
from weakref import WeakSet

_sockets: WeakSet[socket.socket] = WeakSet()
_resets: list[Callable[[], None]] = []
# A fork in another thread must not come between the making of a socket and its entry in _sockets.
_forking = threading.RLock()


def private_socket(address: tuple[Any, ...]) -> socket.socket:
    """Makes a socket that no forked child keeps, for an entry of getaddrinfo."""
    with _forking:
        made = socket.socket(*address[:3])
        _sockets.add(made)
    return made


@contextmanager
def resetting_in_children(reset: Callable[[], None]) -> Iterator[None]:
    """Calls `reset` in each child that is forked during the block."""
    _resets.append(reset)
    try:
        yield
    finally:
        _resets.remove(reset)


def exit_child(outcome: object) -> NoReturn:
    """Ends a forked child that has left its handler. Going back to the event loop would take the parent's events."""
    status = 0
    if isinstance(outcome, SystemExit) and isinstance(outcome.code, int | None):
        status = outcome.code or 0
    elif isinstance(outcome, BaseException):
        traceback.print_exception(outcome)
        status = 1
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    os._exit(status)


def _detach_child() -> None:
    _forking.release()
    # The child shares its parent's epoll set, so closing a transport would unregister the parent's socket. Replacing
    # each descriptor drops the child's copy, and keeps the number taken for as long as an object refers to it.
    with open(os.devnull, "rb") as nothing:
        for inherited in _sockets:
            if inherited.fileno() >= 0:
                os.dup2(nothing.fileno(), inherited.fileno(), inheritable=False)
    _sockets.clear()
    for reset in reversed(_resets):
        reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_forking.acquire, after_in_parent=_forking.release, after_in_child=_detach_child)
