"""The page's server. It answers only this machine, and only the address that it printed."""

import hmac
import logging
import secrets
import tempfile
import typing
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from t2t.errors import InputError
from t2t.formats.sheet import MAX_CELL
from t2t.web.render import page_of
from t2t.web.session import Change, Session, Superseded
from t2t.web.store import Conflict
from t2t.web.view import Json

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
CHANGES = {kind.__name__: kind for kind in typing.get_args(Change)}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Fill = Callable[[Path], None]  # writes the import file there


def server_of(session: Session, fill: Fill, port: int) -> tuple[BaseWSGIServer, str]:
    """With its address. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would print each request, with the token
    try:
        server = make_server(LOOPBACK, port, app_of(session, fill, token), threaded=True)
    except SystemExit:
        raise InputError(f"Port {port} cannot be used. Choose another --port, or leave it out.") from None
    return server, f"http://{LOOPBACK}:{server.server_port}/{token}/"


def app_of(session: Session, fill: Fill, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(_routes(session, fill), url_prefix=f"/{token}")

    @app.before_request
    def refuse_strangers() -> None:
        """Another site can reach this port through the user's browser, and can give its own name to this machine."""
        is_local = urlsplit(f"//{request.host}").hostname in (LOOPBACK, "localhost")
        has_token = hmac.compare_digest(request.path.split("/")[1].encode(), token.encode())
        if not (is_local and has_token and request.origin in (None, f"http://{request.host}")):
            abort(403, "Open the address that t2t review printed.")

    @app.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain_error(error: Exception) -> tuple[Json, int]:
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code or 400
        if isinstance(error, Superseded):
            return {"error": "Another change came before this one's effect was known. Make it again."}, 410
        if isinstance(error, InputError | OSError):
            return {"error": str(error)}, 409 if isinstance(error, Conflict) else 422
        log.error("A request failed.", exc_info=error)
        return {"error": f"That failed, through a fault of t2t's, and nothing was saved: {error!r}"}, 500

    return app


def _change_of(asked: Json) -> Change:
    kind = CHANGES.get(asked.get("kind", ""))
    types = typing.get_type_hints(kind) if kind else {}
    values = {name: asked[name] for name in types if name in asked}
    is_typed = all(isinstance(x, typing.get_origin(types[name]) or types[name]) for name, x in values.items())
    if not (kind and is_typed and types.keys() <= {*values, *kind._field_defaults}):
        abort(400, "That is no change that the page can make.")
    for text in (each for each in values.values() if isinstance(each, str)):
        if len(text) > MAX_CELL:
            raise InputError(f"That has over {MAX_CELL:,} characters, which is the limit of a cell.")
    return kind(**values)


def _routes(session: Session, fill: Fill) -> Blueprint:
    routes = Blueprint("review", __name__)
    page = page_of()

    def version() -> str:
        return request.args["version"]

    routes.get("/", endpoint="page")(lambda: page)
    routes.get("/progress", endpoint="progress")(lambda: {"progress": session.progress})
    routes.get("/overview")(session.overview)

    @routes.get("/index")
    def index() -> list[tuple[int, str, str]]:
        return session.at(version()).view.index()

    @routes.get("/products")
    def products() -> list[Json]:
        return list(map(session.at(version()).view.product, request.args.getlist("at", int)))

    @routes.get("/asking")
    def asking() -> Json:
        return session.at(version()).asking(request.args.get("question", -1, int))

    @routes.get("/leftOut")
    def left_out() -> Json:
        return session.left_out(version())

    @routes.get("/stale")
    def stale() -> Json:
        return session.stale(version())

    @routes.post("/propose")
    def propose() -> Json:
        asked = request.get_json()
        return session.propose(version(), _change_of(asked), str(asked.get("label", "the last change")))

    @routes.post("/keep")
    def keep() -> Json:
        session.keep(version(), request.get_json().get("proposal"))
        return {}

    @routes.post("/undo")
    def undo() -> Json:
        session.undo(version())
        return {}

    @routes.post("/since")
    def since() -> Json:
        upload = request.files["file"]
        name = Path(upload.filename or "")
        with tempfile.TemporaryDirectory() as folder:
            upload.save(path := Path(folder, f"earlier{name.suffix}"))
            session.compare_with(path, name.name)
        return {}

    @routes.get("/import")
    def import_file() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, session.tables.name)
            session.write_import_file(version(), lambda: fill(path))
            return Response(path.read_bytes(), mimetype="application/octet-stream")

    return routes
