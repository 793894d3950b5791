"""The labelling page's routes. Each hands its request to the `Workbench`."""

import re
from importlib.resources import files
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ufo_jax.errors import InputError
from ufo_jax.labelling.finishing import answers_file
from ufo_jax.labelling.ledger import Conflict, Mark
from ufo_jax.labelling.project import question_key
from ufo_jax.labelling.tables import labels_table
from ufo_jax.labelling.workbench import Listing, Workbench
from ufo_jax.labelling.workshop import Workshop
from ufo_jax.serving.server import NO_TELEMETRY

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PAGE = re.compile("/([0-9a-f]+/)?")  # A link on another site may lead to it.
_STATUS = {Conflict: 409, InputError: 422, OSError: 507}
_MOST_LISTED, _MOST_GROUPS, _LONGEST_QUERY = 1000, 60, 1000

Number = Annotated[int, Body(embed=True)]
Text = Annotated[str, Body(embed=True)]
Flag = Annotated[bool, Body(embed=True)]
GivenMarks = Annotated[
    dict[str, list[tuple[int, int, int]] | None], Body(min_length=1, max_length=_MOST_LISTED)
]


def build_app(shop: Workshop) -> ASGIApp:
    """Each named question has the same page and routes, under an address of its own."""
    questions = shop.project.questions
    apps = {question_key(own.name): _page_of(Workbench(shop, own)) for own in questions}
    if "" in apps:
        return _isolated(apps[""])
    to_first = Route("/", RedirectResponse(f"/{next(iter(apps))}/"))
    return _isolated(Router([to_first, *(Mount(f"/{key}", app) for key, app in apps.items())]))


def _page_of(bench: Workbench) -> ASGIApp:
    app, shop = FastAPI(openapi_url=None, telemetry=NO_TELEMETRY), bench.shop
    page = {file.name: file for file in (files("ufo_jax.labelling") / "page").iterdir()}

    def refuse(_: Request, error: Exception) -> Response:
        status = next(code for kind, code in _STATUS.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error)}, status)

    for kind in _STATUS:
        app.add_exception_handler(kind, refuse)

    def with_state(**more: Any) -> Response:
        return JSONResponse({"state": bench.state(), **more})

    @app.get("/api/state")
    def state() -> Response:
        return with_state()

    @app.get("/api/next")
    def next_text(key: str | None = None, only_random: bool = False) -> Response:
        reply = with_state(**bench.next_text(key, only_random))
        shop.start()
        return reply

    @app.post("/api/label")
    def label(
        marks: GivenMarks,
        source: Annotated[Literal["random", "asked", "picked", "checked"], Body()],
        seen: Number,
        only_random: Flag = False,
    ) -> Response:
        given = {
            key: None if own is None else frozenset(Mark(*mark) for mark in own)
            for key, own in marks.items()
        }
        bench.label(given, source, seen)
        return with_state(**bench.next_text(None, only_random))

    @app.post("/api/undo")
    def undo(revision: Number) -> Response:
        return with_state(key=bench.undo(revision))

    @app.post("/api/class")
    def save_class(
        name: Text, description: Text = "", id: Annotated[int | None, Body()] = None
    ) -> Response:
        bench.save_class(id, name, description)
        return with_state()

    @app.post("/api/merge")
    def merge_class(id: Number, into: Number) -> Response:
        bench.merge_class(id, into)
        return with_state()

    @app.post("/api/delete")
    def delete_class(id: Number) -> Response:
        bench.delete_class(id)
        return with_state()

    @app.get("/api/groups")
    def groups(count: Annotated[int, Query(ge=1, le=_MOST_GROUPS)]) -> Response:
        return JSONResponse(bench.groups(count))

    @app.get("/api/texts")
    def texts(
        kind: Listing,
        query: Annotated[str, Query(max_length=_LONGEST_QUERY)] = "",
        class_id: int | None = None,
        limit: Annotated[int, Query(ge=1, le=_MOST_LISTED)] = 30,
    ) -> Response:
        reply = JSONResponse(bench.listing(kind, query, class_id, limit))
        shop.start()
        return reply

    @app.post("/api/cards")
    def cards(keys: Annotated[list[str], Body(embed=True, max_length=_MOST_LISTED)]) -> Response:
        return JSONResponse({"cards": bench.cards(keys)})

    @app.get("/api/progress")
    def progress() -> Response:
        return JSONResponse(bench.progress())

    @app.get("/api/curve")
    def curve() -> Response:
        return JSONResponse(bench.curve())

    @app.post("/api/finish")
    def finish(overwrite: Flag = False) -> Response:
        shop.finish(overwrite)
        return with_state()

    @app.post("/api/answer")
    def answer_rows() -> Response:
        shop.answer_rows()
        return with_state()

    @app.post("/api/cancel")
    def cancel() -> Response:
        shop.cancel()
        return with_state()

    @app.get("/api/labels.csv")
    def download_labels() -> Response:
        # Without the byte-order mark, Excel misreads UTF-8.
        return Response(labels_table(shop.project).encode("utf-8-sig"), media_type="text/csv")

    @app.get("/api/answers.csv")
    def download_answers() -> Response:
        if not shop.has_answers():
            raise HTTPException(404, "the answers have not been worked out yet")
        return FileResponse(answers_file(shop.project), media_type="text/csv")

    @app.get("/{name:path}")
    async def page_file(name: str) -> Response:
        if not (file := page.get(name or "index.html")):
            raise HTTPException(404)
        return Response(file.read_bytes(), media_type=_TYPES.get(file.name.rpartition(".")[2]))

    return app


def _isolated(app: ASGIApp) -> ASGIApp:
    """Another site's plain GET has no `Origin`, but could frame the page or time a search."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answering, site = app, None
        if scope["type"] == "http" and not _PAGE.fullmatch(scope["path"]):
            site = Headers(scope=scope).get("sec-fetch-site")
        if site not in (None, "none", "same-origin"):
            answering = JSONResponse({"detail": "the request comes from another site"}, 403)
        await answering(scope, receive, send_with_headers)

    return guarded
