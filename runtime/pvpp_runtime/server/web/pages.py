"""The files of the web port. They hold no data of the server's, so they need no token."""

import asyncio
import html
import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from pvpp import REMEDIES
from pvpp_runtime.parts import hand_model
from pvpp_runtime.surface.board import board_page
from pvpp_runtime.surface.targets import targets_page
from pvpp_runtime.text import printable

_STATIC = Path(__file__).with_name("static")
_NO_FRAMING = "frame-ancestors 'none'"
_VIEWER_POLICY = f"default-src 'self'; img-src 'self' blob: data:; {_NO_FRAMING}"
_SHEETS = {"board": cache(board_page), "targets": cache(targets_page)}


def page_routes(apps: Path | None) -> list[web.RouteDef]:
    async def viewer(request: web.Request) -> web.StreamResponse:
        return _file(_STATIC, request.match_info.get("name", "index.html"), _VIEWER_POLICY)

    async def sheet(request: web.Request) -> web.StreamResponse:
        paper = "letter" if request.match_info["paper"] == "letter" else "a4"
        page = await asyncio.to_thread(_SHEETS[request.match_info["sheet"]], paper, "pdf")
        return web.Response(body=page, content_type="application/pdf")

    async def remedies(_: web.Request) -> web.StreamResponse:
        return web.json_response(REMEDIES)

    async def mesh(_: web.Request) -> web.StreamResponse:
        model = await asyncio.to_thread(hand_model)
        arrays = {"vertices": model.vertices.round(2), "faces": model.faces, "parts": model.part}
        return web.json_response({name: array.tolist() for name, array in arrays.items()})

    async def app(request: web.Request) -> web.StreamResponse:
        if not apps:
            raise web.HTTPNotFound(text="Start pvpp-serve with --apps FOLDER.")
        name = request.match_info["name"]
        if not name and not (apps / "index.html").exists():
            return _listing(apps)
        return _file(apps, f"{name}index.html" if name[-1:] in ("", "/") else name, _NO_FRAMING)

    return [
        web.get("/", viewer),
        web.get("/{sheet:board|targets}-{paper:a4|letter}.pdf", sheet),
        web.get("/remedies.json", remedies),
        web.get("/hand.json", mesh),
        web.get("/apps/{name:.*}", app),
        web.get(r"/{name:\w+\.(?:js|css)}", viewer),
    ]


def _file(folder: Path, name: str, policy: str) -> web.FileResponse:
    """Serve nothing hidden, and nothing that a link leads to outside `folder`."""
    try:
        path = (folder / name).resolve(strict=True)
        parts = path.relative_to(folder.resolve()).parts
    except (OSError, ValueError, RuntimeError):
        raise web.HTTPNotFound from None
    if not path.is_file() or any(part.startswith(".") for part in parts):
        raise web.HTTPNotFound
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return web.FileResponse(path, headers=headers)


def _listing(apps: Path) -> web.Response:
    names = sorted(path.name for path in apps.glob("[!.]*.html"))
    links = (
        f'<li><a href="{quote(os.fsencode(n))}">{html.escape(printable(n))}</a>' for n in names
    )
    return web.Response(text=f"<!doctype html><ul>{''.join(links)}</ul>", content_type="text/html")
