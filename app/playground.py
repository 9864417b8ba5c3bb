"""The playground: one static page that calls the API from the browser."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Response

_STATIC = Path(__file__).with_name("static")
# Not guessed: on Windows `mimetypes` reads the registry, which often calls a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    "/" if file.name == "index.html" else f"/static/{file.name}": file
    for file in _STATIC.iterdir()
    if file.suffix in _MEDIA_TYPES
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # an upgrade must not pair the new page with the old scripts
}

PUBLIC_PATHS: frozenset[str] = frozenset(_FILES)


def _sender(file: Path) -> Callable[[], Awaitable[Response]]:
    content = file.read_bytes()

    async def send() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix], headers=_HEADERS)

    return send


def add_playground(app: FastAPI) -> None:
    """Serves the page and its assets at `PUBLIC_PATHS`."""
    for path, file in _FILES.items():
        app.add_api_route(path, _sender(file), methods=["GET", "HEAD"], include_in_schema=False)
