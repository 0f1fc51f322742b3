"""Serves an agent inside a FastAPI or Starlette application."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ._agent import Agent
from ._client import BROKEN
from ._errors import Error, Unavailable
from ._tasks import Cutoff

__all__ = ["EventsResponse", "install"]


def install(app: Starlette, agent: Agent, *, request_grace: float = 1.0) -> None:
    """Has the agent take runs while the application is up, and turns this package's errors into responses.

    The application's own lifespan begins before the first run and ends after the last. Requests that are
    still open after the drain get `request_grace` seconds more.
    """
    own_lifespan, requests = app.router.lifespan_context, _Requests(request_grace)

    @asynccontextmanager
    async def lifespan(app: Any) -> AsyncIterator[Any]:
        async with _as_closer(agent, own_lifespan(app)) as state:
            agent.on_shutdown("requests", requests.close)
            # Uvicorn ends the lifespan only when no connection is open, so the drain cannot wait for that.
            # A test client's thread gets no signals.
            on_main_thread = threading.current_thread() is threading.main_thread()
            with agent._shutting_down_on_signals(pass_on=True) if on_main_thread else nullcontext():
                async with agent:
                    yield state

    app.router.lifespan_context = lifespan
    app.add_middleware(_Middleware, agent=agent, requests=requests)
    if Error not in app.exception_handlers:
        app.add_exception_handler(Error, _handle_error)


@asynccontextmanager
async def _as_closer(agent: Agent, lifespan: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
    """Makes a lifespan's end a step of the shutdown. One task enters and leaves it, as task groups require."""
    entered: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    closing = asyncio.Event()

    async def hold() -> None:
        async with lifespan as state:
            entered.set_result(state)
            await closing.wait()

    async def close() -> None:
        closing.set()
        await holding

    agent.on_shutdown("lifespan", close)
    holding = asyncio.create_task(hold())
    try:
        await asyncio.wait([entered, holding], return_when=asyncio.FIRST_COMPLETED)
        if holding.done():
            holding.result()
        yield entered.result()
    finally:
        holding.cancel()


def _error_response(error: Error) -> Response:
    # Closing the connection lets the retry find another pod.
    headers = {"Retry-After": "1", "Connection": "close"} if error.status == 503 else None
    return JSONResponse({"code": error.code, "detail": str(error)}, error.status, headers)


async def _handle_error(_: Request, error: Exception) -> Response:
    assert isinstance(error, Error)
    return _error_response(error)


class _Requests:
    """The open requests, any one of which would keep the server from exiting."""

    def __init__(self, grace: float) -> None:
        self.cutoff = Cutoff()
        self._grace, self._open, self._idle = grace, 0, asyncio.Event()
        self._idle.set()

    @asynccontextmanager
    async def track(self) -> AsyncIterator[None]:
        self._open += 1
        self._idle.clear()
        try:
            async with self.cutoff.scope():
                yield
        finally:
            self._open -= 1
            if not self._open:
                self._idle.set()

    async def close(self) -> None:
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), self._grace)
        finally:
            self.cutoff.cut()
        await self._idle.wait()


class _Middleware:
    def __init__(self, app: ASGIApp, agent: Agent, requests: _Requests) -> None:
        self._app, self._agent, self._requests = app, agent, requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_closing(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                # A client that keeps its connection alive would never learn that the Service has moved on.
                if self._agent.draining.is_set():
                    message.setdefault("headers", [])
                    MutableHeaders(scope=message)["Connection"] = "close"
            await send(message)

        try:
            async with self._requests.track():
                await self._app(scope, receive, send_closing)
        except Unavailable as error:
            if not self._requests.cutoff.passed:
                raise
            # A response that has begun is left unfinished, so that its client sees that it was cut.
            if not started:
                await _error_response(error)(scope, receive, send)


class EventsResponse(Response):
    """A run's stream as server-sent events, from the request's Last-Event-ID or its `after` parameter.

    It ends when the agent shuts down, and a browser resumes it on another pod.
    """

    media_type = "text/event-stream"

    def __init__(self, agent: Agent, run_id: str) -> None:
        self._agent, self._run_id = agent, run_id
        self.status_code, self.background = 200, None
        self.init_headers({"Cache-Control": "no-store", "X-Accel-Buffering": "no", "Connection": "close"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        cursor = request.headers.get("Last-Event-ID") or request.query_params.get("after", "")
        try:
            stream = await self._agent._open_events(self._run_id, cursor, self.media_type)
        except Unavailable:
            # A browser reconnects after an empty stream, and never after an error status.
            stream = None

        async def relay() -> AsyncIterator[bytes]:
            with suppress(Unavailable, *BROKEN):
                while stream and not stream.content.at_eof():
                    async with self._agent._streams.scope():
                        chunk = await stream.content.readany()
                    yield chunk

        response = StreamingResponse(relay(), background=self.background)
        response.raw_headers = self.raw_headers
        async with stream or nullcontext():
            await response(scope, receive, send)
