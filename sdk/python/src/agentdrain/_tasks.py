"""Cancellation, in the shapes that the rest of the package needs."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from ._errors import Unavailable

T = TypeVar("T")


class Tasks:
    """Keeps tasks alive, which the event loop does not. Their errors are for whoever still awaits them."""

    def __init__(self) -> None:
        self._live: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._live.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._live.discard(task)
        if not task.cancelled():
            task.exception()

    def cancel(self) -> None:
        for task in self._live:
            task.cancel()

    async def wait(self) -> None:
        while self._live:
            await asyncio.wait(self._live)


async def outlast_cancellation(task: asyncio.Task[T]) -> T:
    """Awaits a task. If the caller is cancelled meanwhile, that is raised once the task is done."""
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
    return task.result()


class Cutoff:
    """Ends the work in any number of scopes at once, and in all later ones, with Unavailable."""

    def __init__(self) -> None:
        self.passed = False
        self._scopes: set[asyncio.Timeout] = set()

    def cut(self) -> None:
        if not self.passed:
            self.passed = True
            for scope in self._scopes:
                scope.reschedule(0)

    @asynccontextmanager
    async def scope(self) -> AsyncIterator[None]:
        if not self.passed:
            try:
                async with asyncio.timeout(None) as scope:
                    self._scopes.add(scope)
                    try:
                        yield
                    finally:
                        self._scopes.discard(scope)
                return
            except TimeoutError:
                if not scope.expired():
                    raise
        raise Unavailable("this process is shutting down")
