"""The routes, and what they refuse."""

import asyncio
import json
from collections.abc import Coroutine, Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from ufo_jax import __version__
from ufo_jax.errors import InputError, notices
from ufo_jax.evaluation.display import printable
from ufo_jax.files.nested import DECODER
from ufo_jax.inference.answers import for_printing
from ufo_jax.inference.encoder import Json
from ufo_jax.serving.batching import Batcher, QueueFull
from ufo_jax.serving.schemas import Answer, Answers, Fields, ModelDescription, Refusal, Spans
from ufo_jax.serving.served import Served
from ufo_jax.serving.server import NO_TELEMETRY
from ufo_jax.serving.turns import Turns
from ufo_jax.tasks.labels import listing

_UPLOAD_SECONDS = 30
_RETRY = {"Retry-After": "1"}
_ITEMS = {"schema": {"type": "array", "items": {}}, "example": [{"text": "Where is my order?"}]}
_REFUSALS = {
    400: "The body is not a JSON list",
    403: "The request comes from another site",
    404: "There is no such model",
    408: "The body did not arrive whole",
    413: "The body is too large",
    422: "An item cannot be used",
    500: "The model failed",
    503: "The queue is full, or the server is stopping",
}
_PREDICTS: Json = {
    # The body is read by hand, so that its size is bounded and its numbers stay as written.
    "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": _ITEMS}}},
    "response_model": list[Answer] | list[Spans] | list[Fields] | list[Answers],
    "response_description": "For each item, the record that `ufo-jax predict` prints",
    "responses": {
        status: {"model": Refusal, "description": cause} for status, cause in _REFUSALS.items()
    },
}


def build_app(models: Mapping[str, Served], max_body: int, max_queue: int) -> FastAPI:
    """`max_body` is in bytes, and `max_queue` in the items that may be open in each lane."""
    app = FastAPI(title="ufo-jax", version=__version__, redoc_url=None, telemetry=NO_TELEMETRY)
    turns = Turns()
    batchers = {
        name: Batcher(name, model.answer, turns, max_queue) for name, model in models.items()
    }

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models", response_model=None, responses={200: {"model": list[ModelDescription]}})
    async def list_models() -> list[dict[str, Any]]:
        return [{"name": name, **model.describe()} for name, model in models.items()]

    @app.post("/models/{name}/predict", **_PREDICTS)
    async def predict(name: str, request: Request) -> Response:
        if not (batcher := batchers.get(name)):
            raise HTTPException(404, f"there is no model {name!r}; use one of {listing(models)}")
        try:
            items = _parsed(body := await _body(request, max_body))
            if len(items) > max_queue:
                raise HTTPException(
                    413, f"there are over {max_queue:,} items; send fewer at a time"
                )
            records = []
            if items:
                records = await _while_connected(request, _answered(batcher, items, len(body)))
        except asyncio.CancelledError:  # uvicorn would log a traceback, and reply 500.
            raise HTTPException(503, "the server is stopping; try again soon", _RETRY) from None
        reply = [for_printing(row, record) for row, record in enumerate(records, 1)]
        return Response(json.dumps(reply), media_type="application/json")

    @app.post("/predict", include_in_schema=len(models) == 1, **_PREDICTS)
    async def predict_with_the_only_model(request: Request) -> Response:
        if len(models) > 1:
            raise HTTPException(404, f"post to /models/NAME/predict, with one of {listing(models)}")
        return await predict(next(iter(models)), request)

    return app


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"the body is over {limit:,} bytes; send less at a time")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the body did not arrive whole; send it again") from None
    return bytes(body)


def _parsed(body: bytes) -> list[Any]:
    try:
        items = DECODER.decode(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, printable(f"the body is not JSON in UTF-8: {error}")) from None
    if not isinstance(items, list):
        raise HTTPException(400, 'give a JSON list of items, such as [{"text": "..."}]')
    return items


async def _while_connected(request: Request, work: Coroutine[Any, Any, list[Json]]) -> list[Json]:
    """Once the body has been read, the next message says that the client has gone."""
    answering, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answering.done():
            raise HTTPException(408, "the client has gone")
        return answering.result()
    finally:
        answering.cancel()
        leaving.cancel()


async def _answered(batcher: Batcher, items: list[Any], body_bytes: int) -> list[Json]:
    try:
        records = await batcher(items, body_bytes)
    except QueueFull:
        raise HTTPException(503, "the queue is full; try again soon", _RETRY) from None
    except InputError as error:
        raise HTTPException(422, printable(error)) from None
    except Exception as error:  # Its message may quote a user's text, so only its type is told.
        notices.warning("a request failed with %s", type(error).__name__)
        raise HTTPException(500, f"the model failed with {type(error).__name__}") from None
    for row, record in enumerate(records, 1):
        if "notice" in record:
            raise HTTPException(422, printable(f"item {row}: {record['notice']}"))
    return records
