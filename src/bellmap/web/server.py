"""The playground's server. It listens on loopback only, and answers its own page only."""

import asyncio
import contextlib
import json
import socket
from collections.abc import Callable, Mapping
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from bellmap._util.errors import BellmapError, require_number
from bellmap.learning.learners import TABULAR_LEARNERS
from bellmap.sources.maps.grid import DEFAULTS
from bellmap.sources.maps.text import split_legend, split_settings
from bellmap.views.html.page import page_of
from bellmap.web import answers
from bellmap.web.maps import MAX_SIDE, drawing_of

LOOPBACK = "127.0.0.1"
# The same port each time lets a link to a drawing work again, on any machine.
USUAL_PORT = 8357
MAX_BODY_BYTES = 200_000
_FIRST_MAP = "S...#....\n.##.#.##.\n.#.....#.\n.#.HH.H..\n...H..#.#\n.#...H..G\n"
_FIRST_WORLD = {
    "gamma": 0.95,
    "slip": 0.2,
    "step_reward": -0.02,
    "goal_reward": 1,
    "hole_reward": -1,
}


def create_app(text: str | None, options: Mapping[str, float]) -> Starlette:
    """Return the playground, opening on the map `text`, or else on one of its own."""
    own = _FIRST_WORLD if text is None else DEFAULTS | split_settings(split_legend(text, ())[0])[1]
    world = own | dict(options)
    first = {
        "drawing": drawing_of(_FIRST_MAP if text is None else text),
        "world": {name: require_number(name, value) for name, value in world.items()},
        "learners": {
            kind.name: {"className": kind.__name__, "settings": kind().settings}
            for kind in TABULAR_LEARNERS
            if "discounted" in kind().serves
        },
        "mostOf": answers.SETTINGS,
        "maxSide": MAX_SIDE,
        "maxSteps": answers.MAX_STEPS,
    }
    page = page_of(
        "playground.js",
        first,
        "Playground",
        "Solving…",
        files(__package__) / "assets",
        connect="'self'",
    )
    one_at_a_time = asyncio.Lock()

    async def home(request: Request) -> Response:
        return HTMLResponse(page, headers={"X-Frame-Options": "DENY", "Cache-Control": "no-store"})

    async def scene(request: Request) -> Response:
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            return JSONResponse({"error": "only the playground's own page may ask"}, 403)
        body = b""
        async for part in request.stream():
            if len(body := body + part) > MAX_BODY_BYTES:
                return JSONResponse({"error": "the request is too large"}, 413)
        try:
            asked = json.loads(body)
        except (ValueError, RecursionError):
            return JSONResponse({"error": "the request is not JSON"}, 400)
        try:
            async with one_at_a_time:
                return JSONResponse(await run_in_threadpool(answers.answer, asked))
        except BellmapError as error:
            # An impossible map is a normal part of drawing, so it is an answer and not a failure.
            return JSONResponse({"error": str(error)})

    return Starlette(
        routes=[Route("/", home), Route("/scene", scene, methods=["POST"])],
        # Nobody is left to read the answer to a request that was dropped.
        exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])],
    )


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listener(0)
        raise BellmapError(
            f"cannot listen on port {port}: {error}; choose another with --port"
        ) from None


def serve(app: Starlette, port: int | None, announce: Callable[[str], object]) -> None:
    """Serve until Ctrl-C. Port 0 takes any that is free; `announce` gets the address."""
    listener = _listener(port)
    # Otherwise each answer's body waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, contextlib.suppress(KeyboardInterrupt):
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        # By default uvicorn would configure the whole program's logging.
        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
