"""Runs the last steps of a shutdown within a budget."""

import asyncio
import inspect
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from ._tasks import Tasks

log = logging.getLogger("agentdrain")

Closer = Callable[[], object]

LEAST_RESERVE = 0.05


async def close_all(steps: list[tuple[str, Closer]], budget: float) -> None:
    """Gives each step what is left of the budget, less a reserve for each later step. Failures are logged."""
    end, reserve = time.monotonic() + budget, max(LEAST_RESERVE, budget / (2 * len(steps)))
    tasks = Tasks()
    for done, (name, close) in enumerate(steps, 1):
        limit = max(reserve, end - time.monotonic() - (len(steps) - done) * reserve)
        step = tasks.spawn(_call(close))
        await asyncio.wait([step], timeout=limit)
        if step.cancel() or step.cancelled():
            log.error("closing %s did not finish within %.2f s", name, limit)
        elif error := step.exception():
            log.error("closing %s failed", name, exc_info=error)


async def _call(close: Closer) -> None:
    result = close() if inspect.iscoroutinefunction(close) else await _in_daemon_thread(close)
    if inspect.isawaitable(result):
        await result


def _in_daemon_thread(close: Closer) -> asyncio.Future[object]:
    """A call that hung in asyncio.to_thread would keep the process from exiting."""
    outcome: Future[object] = Future()
    outcome.set_running_or_notify_cancel()

    def call() -> None:
        try:
            outcome.set_result(close())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(outcome)
