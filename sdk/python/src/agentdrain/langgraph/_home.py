"""LangGraph runs a plain function's node on a thread, and that node may call a subgraph."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from .._run import Run

T = TypeVar("T")


class HomeLoop:
    """Brings calls from any thread to the run's event loop, which alone touches the wrapper's state."""

    def __init__(self, run: Run) -> None:
        self._run, self._loop = run, asyncio.get_running_loop()

    @property
    def is_current(self) -> bool:
        try:
            return asyncio.get_running_loop() is self._loop
        except RuntimeError:
            return False

    def soon(self, call: Callable[..., None], *arguments: Any) -> None:
        if self.is_current:
            call(*arguments)
        else:
            self._loop.call_soon_threadsafe(call, *arguments)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        return await (work if self.is_current else asyncio.wrap_future(self._send(work)))

    def block_on(self, work: Coroutine[Any, Any, T]) -> T:
        if self.is_current:
            work.close()
            raise RuntimeError("an async node would block the event loop: call its subgraph with `await ainvoke`")
        return self._send(work).result()

    def _send(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        async def until_the_run_leaves() -> T:
            task = self._run._tasks.spawn(work)
            if self._run.stopped:
                task.cancel()
            return await task

        return asyncio.run_coroutine_threadsafe(until_the_run_leaves(), self._loop)
