"""The playground's server. It listens on loopback only, and answers its own page only.

`GET /` returns the page. Whenever the drawing or a setting changes, the page posts the whole world
to `/scene` and draws the answer, so the server remembers nothing between requests. While an
answer is slow, the page asks `/status` whether something is being compiled for it. The page
cancels a request by closing its connection, and the work on it then stops.
"""

import asyncio
import contextlib
import json
import socket
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from importlib.resources import files
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from bellmap._util.cancelling import until_cancelled
from bellmap._util.errors import BellmapError, require_number
from bellmap._util.progress import diverting_notices, show_once
from bellmap.learning.learners import TABULAR_LEARNERS
from bellmap.sources.maps.grid import MAP_DEFAULTS
from bellmap.sources.maps.text import split_legend, split_settings
from bellmap.views.html.page import build_page
from bellmap.views.html.scene import Scene
from bellmap.web import answers
from bellmap.web.maps import MAX_SIDE, read_drawing

LOOPBACK = "127.0.0.1"
# The same port each time lets a link to a drawing work again, on any machine.
USUAL_PORT = 8357
# This is far more than the text of the largest map, and keeps a request from filling the memory.
MAX_BODY_BYTES = 200_000
# After Ctrl-C, a request that is under way gets this long to finish.
_SHUTDOWN_SECONDS = 1
# A page has one request out at a time, so this many pages can run without waiting for each other.
_MAX_ANSWERS_AT_ONCE = 4

_EXAMPLE_MAP = """\
S...#....
.##.#.##.
.#.....#.
.#.HH.H..
...H..#.#
.#...H..G
"""
_EXAMPLE_SETTINGS = {
    "gamma": 0.95,
    "slip": 0.2,
    "step_reward": -0.02,
    "goal_reward": 1,
    "hole_reward": -1,
}


class _Answerer:
    """Works out answers in threads, so that a long one holds up no other.

    Attributes:
        notice: The latest notice of a wait, until an answer ends.
    """

    def __init__(self) -> None:
        self.notice: str | None = None
        self._turns = asyncio.Semaphore(_MAX_ANSWERS_AT_ONCE)

    @contextlib.asynccontextmanager
    async def taking_notices(self, app: Starlette) -> AsyncIterator[None]:
        """Keep the library's notices for the page, for as long as the server runs."""
        with diverting_notices(self._take_notice):
            yield

    def _take_notice(self, notice: str) -> None:
        self.notice = notice
        show_once(notice)

    async def answer(self, request: Request, payload: Any) -> Scene:
        """Return the scene for a request whose body has been read.

        Raises:
            ClientDisconnect: If the page stops waiting first.
        """
        cancel = threading.Event()
        # After the body, the only thing left to receive is the end of the connection.
        disconnection = asyncio.ensure_future(request.receive())
        disconnection.add_done_callback(lambda _: cancel.set())
        try:
            async with self._turns:
                return await run_in_threadpool(_answer_unless_cancelled, payload, cancel)
        finally:
            disconnection.cancel()
            self.notice = None


def _answer_unless_cancelled(payload: Any, cancel: threading.Event) -> Scene:
    with until_cancelled(cancel):
        return answers.answer(payload)
    raise ClientDisconnect


def create_app(text: str | None, options: Mapping[str, float]) -> Starlette:
    """Return the playground.

    Args:
        text: The text of the map to open on, or None for an example.
        options: Settings, such as gamma, that take the place of the map's.
    """
    page = build_page(
        "playground.js",
        _opening_data(text, options),
        heading="Playground",
        verdict="Solving…",
        extra_folders=[files(__package__) / "assets"],
        connect_src="'self'",
    )
    answerer = _Answerer()

    async def home(request: Request) -> Response:
        return HTMLResponse(page, headers={"X-Frame-Options": "DENY", "Cache-Control": "no-store"})

    async def scene(request: Request) -> Response:
        return await _answer_scene_request(request, answerer)

    async def status(request: Request) -> Response:
        return JSONResponse({"notice": answerer.notice}, headers={"Cache-Control": "no-store"})

    return Starlette(
        routes=[
            Route("/", home),
            Route("/scene", scene, methods=["POST"]),
            Route("/status", status),
        ],
        lifespan=answerer.taking_notices,
        exception_handlers={ClientDisconnect: _answer_dropped_request},
        # Checking the host refuses another site whose name has been pointed at this machine.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])],
    )


def _opening_data(text: str | None, options: Mapping[str, float]) -> dict[str, Any]:
    """Return what the page starts from: the first world, the learners and the limits."""
    if text is None:
        text = _EXAMPLE_MAP
        settings = {**_EXAMPLE_SETTINGS, **options}
    else:
        lines, _ = split_legend(text, ())
        _, map_settings = split_settings(lines)
        settings = {**MAP_DEFAULTS, **map_settings, **options}

    learners = {}
    for learner_class in TABULAR_LEARNERS:
        learner = learner_class()
        if "discounted" in learner.serves:
            learners[learner_class.name] = {
                "className": learner_class.__name__,
                "settings": learner.settings,
            }

    return {
        "drawing": read_drawing(text),
        "world": {name: require_number(name, value) for name, value in settings.items()},
        "learners": learners,
        "mostOf": answers.SETTING_LIMITS,
        "maxSide": MAX_SIDE,
        "maxSteps": answers.MAX_STEPS,
    }


async def _answer_scene_request(request: Request, answerer: _Answerer) -> Response:
    """Check where a request comes from and what it holds, and return its scene or an error."""
    if request.headers.get("origin") != f"http://{request.headers['host']}":
        return JSONResponse({"error": "only the playground's own page may ask"}, status_code=403)

    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return JSONResponse({"error": "the request is too large"}, status_code=413)
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        return JSONResponse({"error": "the request is not JSON"}, status_code=400)

    try:
        return JSONResponse(await answerer.answer(request, payload))
    except BellmapError as error:
        # An impossible map is a normal part of drawing, so it is an answer and not a failure.
        return JSONResponse({"error": str(error)})


def _answer_dropped_request(request: Request, error: Exception) -> Response:
    """Return an empty answer, since nobody is left to read one."""
    return Response(status_code=400)


def serve(app: Starlette, port: int | None, announce: Callable[[str], object]) -> None:
    """Serve until Ctrl-C.

    Args:
        app: The playground.
        port: The port to listen on. With 0 it is any free port. With None it is the usual port,
            or any free one if that is taken.
        announce: A function that is called with the address, once the port is open.
    """
    listener = _open_listener(port)
    # Otherwise each answer's body waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, contextlib.suppress(KeyboardInterrupt):
        _, open_port = listener.getsockname()
        announce(f"http://{LOOPBACK}:{open_port}/")
        # By default uvicorn would configure the whole program's logging.
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
        uvicorn.Server(config).run([listener])


def _open_listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _open_listener(0)
        raise BellmapError(
            f"cannot listen on port {port}: {error}; choose another with --port"
        ) from None
