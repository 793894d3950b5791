"""The routes, and what they refuse."""

import asyncio
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from ufo_jax import __version__
from ufo_jax.errors import InputError, notices
from ufo_jax.evaluation.display import printable
from ufo_jax.files.json_records import DECODER
from ufo_jax.inference.answers import for_printing
from ufo_jax.inference.encoder import Json
from ufo_jax.serving.batching import Batcher
from ufo_jax.serving.served import Served
from ufo_jax.tasks.labels import listing

_UPLOAD_SECONDS = 30  # A client that stalls must not hold up a shutdown.
_ITEMS = {"schema": {"type": "array", "items": {}}, "example": [{"text": "Where is my order?"}]}
_PREDICTS: Json = {
    # The body is read by hand, so that its size is bounded and its numbers stay as written.
    "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": _ITEMS}}},
    "responses": {
        200: {"description": "For each item, the record that `ufo-jax predict` prints"},
        400: {"description": "The body is not a JSON list"},
        413: {"description": "The body is too large"},
        422: {"description": "An item cannot be used"},
        503: {"description": "The queue is full"},
    },
}


def build_app(models: Mapping[str, Served], max_body: int, max_queue: int) -> FastAPI:
    """`max_body` is in bytes, and `max_queue` in the items that may be open for each model."""
    # FastAPI's own telemetry could record a request.
    silent: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(title="ufo-jax", version=__version__, redoc_url=None, telemetry=silent)
    worker = ThreadPoolExecutor(1)  # One call uses every core.
    batchers = {name: Batcher(model.answer, worker) for name, model in models.items()}

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models")
    async def list_models() -> list[dict[str, Any]]:
        return [{"name": name, **model.describe()} for name, model in models.items()]

    @app.post("/models/{name}/predict", **_PREDICTS)
    async def predict(name: str, request: Request) -> Response:
        if not (batcher := batchers.get(name)):
            raise HTTPException(404, f"there is no model {name!r}; use one of {listing(models)}")
        items = _parsed(await _body(request, max_body))
        if len(items) > max_queue:
            raise HTTPException(413, f"there are over {max_queue:,} items; send fewer at a time")
        if batcher.open_items + len(items) > max_queue:
            raise HTTPException(503, "the queue is full; try again soon", {"Retry-After": "1"})
        records = await _answered(batcher, items) if items else []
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


async def _answered(batcher: Batcher, items: list[Any]) -> list[Json]:
    try:
        records = await batcher(items)
    except InputError as error:
        raise HTTPException(422, printable(error)) from None
    except Exception as error:  # Its message may quote a user's text, so only its type is told.
        notices.warning("a request failed with %s", type(error).__name__)
        raise HTTPException(500, f"the model failed with {type(error).__name__}") from None
    for row, record in enumerate(records, 1):
        if "notice" in record:
            raise HTTPException(422, printable(f"item {row}: {record['notice']}"))
    return records
