"""Puts together the routes that suit a model, its page, and the guard."""

import re
from collections.abc import Mapping
from importlib import import_module, resources
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.types import ASGIApp
from typing_extensions import TypedDict

import nearkin
from nearkin.errors import NearkinError
from nearkin.lazy import resolve
from nearkin.web.api import Api
from nearkin.web.guard import Guard

# By the class's name, so that serving one kind imports no other.
_KINDS = {
    "Alphabet": "reading",
    "BayesModel": "tables",
    "Forecaster": "forecasts",
    "Index": "search",
    "MediaModel": "media",
    "Recommender": "ratings",
    "SpamFilter": "spam",
    "TableModel": "tables",
}
_WITHOUT_KERNELS = ("BayesModel", "SpamFilter")
_PAGES = {"index.html": "/", "docs.html": "/docs"}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
# The browser itself then refuses anything from the network, and any script that is not one of the page's files.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Health(TypedDict):
    status: str


def create_app(models: Mapping[str, Any], *, token: str | None = None, local: bool = True) -> ASGIApp:
    """An ASGI application with the models warm: the first at /, and any other at /NAME/.

    With `local` it answers only to local host names. Without, it needs a token.
    """
    if not local and not token:
        raise NearkinError(
            "other machines could read the model's examples at that address, so it needs a token; "
            "set NEARKIN_TOKEN to a long secret"
        )
    if token and not re.fullmatch("[!-~]+", token):
        raise NearkinError("the token goes in a header, so it must be ASCII, with no spaces")
    folders = {name: f"{name}/" if number else "" for number, name in enumerate(models)}
    files = {
        _PAGES.get(file.name, f"/static/{file.name}"): (file.read_bytes(), _MEDIA_TYPES[suffix])
        for file in (resources.files(__package__) / "static").iterdir()
        if (suffix := file.name.rpartition(".")[2]) in _MEDIA_TYPES
    }
    apis = []
    for name, model in models.items():
        up = "../" if folders[name] else "./"
        links = [{"name": other, "address": up + folder} for other, folder in folders.items()]
        apis.append(api := _api_for(name, getattr(model, "model_", model), links, bool(token)))
        for path, (content, media_type) in files.items():
            _add_file(api.app, path, content, media_type)
        if folders[name]:
            apis[0].app.mount(f"/{name}", api)
    open_paths = {f"/{folder}{path[1:]}" for folder in folders.values() for path in [*files, "/health"]}
    return Guard(apis[0], token, local, open_paths)


def _api_for(name: str, model: Any, links: list[dict[str, str]], has_token: bool) -> Api:
    kind = next((_KINDS[base.__name__] for base in type(model).__mro__ if base.__name__ in _KINDS), None)
    if kind is None:
        raise NearkinError(f"{name} is a {type(model).__name__}, which is not a model that nearkin can serve")
    if type(model).__name__ not in _WITHOUT_KERNELS:
        # Until this is loaded the library works in NumPy, and would stop to load, or compile, at some later request.
        import_module("nearkin.search.kernels.jit")
    app = FastAPI(title=name, version=nearkin.__version__, docs_url=None, redoc_url=None)
    api = Api(app)
    facts = {"name": name, "models": links} | resolve(f"nearkin.web.kinds.{kind}:add_routes")(api, model)
    app.description = facts["description"]

    @api.get("/model")
    def about() -> dict[str, Any]:
        """What kind of model this is, and what it takes."""
        return facts

    @app.get("/health", operation_id="health", openapi_extra={"security": []})
    async def health() -> Health:
        """Answers once the model is warm."""
        return {"status": "ok"}

    if has_token:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        app.openapi = lambda: document  # type: ignore[method-assign]
    return api


def _add_file(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    async def send(_: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    app.add_route(path, send, include_in_schema=False)
