"""The routes. Each is a line or two: `editor` does the work, and `views` words the answer."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import BackgroundTasks, Body, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp

from wholeshape.core.errors import InputError
from wholeshape.web import views
from wholeshape.web.editor import Editor
from wholeshape.web.edits import Edit, Label, Share
from wholeshape.web.exports import EXPORTS, export
from wholeshape.web.guard import Guard
from wholeshape.web.worker import explained

STATIC = Path(__file__).with_name("static")
# Stated here because Windows may map .js to plain text, and a browser then refuses the module.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
LONGEST_LISTING = 200


class Answer(JSONResponse):
    """In ASCII, since a file's name need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def create_app(editor: Editor, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None, default_response_class=Answer)
    workspace, worker = editor.workspace, editor.worker
    pages = {file.name: file for file in STATIC.iterdir() if file.suffix in MEDIA_TYPES}

    def named(key: str) -> str:
        if (name := workspace.names.get(key)) is None:
            raise HTTPException(404, "that image is no longer in the folder")
        return name

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(request: Request, error: Exception) -> Answer:
        return Answer({"detail": explained(error)}, 422 if isinstance(error, InputError) else 500)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(request: Request, error: RequestValidationError) -> Answer:
        fault = error.errors()[0]
        return Answer({"detail": f"{fault['loc'][-1]}: {fault['msg']}"}, 422)

    @app.get("/api/status")
    def status() -> Answer:
        return Answer(views.status(editor))

    @app.post("/api/rescan")
    def rescan(afterwards: BackgroundTasks) -> None:
        afterwards.add_task(editor.rescan)

    @app.get("/api/images")
    def images(
        order: views.Order = "name",
        start: Annotated[int, Query(ge=0)] = 0,
        count: Annotated[int, Query(ge=0, le=LONGEST_LISTING)] = 50,
        current: str | None = None,
    ) -> Answer:
        return Answer(views.listing(editor, order, start, count, current))

    @app.get("/api/images/{key}")
    def objects(key: str, results: bool = False) -> Answer:
        return Answer(views.objects(workspace, editor.review(named(key), results)))

    @app.get("/api/images/{key}/picture")
    def picture(key: str, thumbnail: bool = False) -> Response:
        return Response(views.picture(workspace, named(key), thumbnail), media_type="image/jpeg")

    @app.post("/api/images/{key}/analyse")
    def analyse(key: str) -> None:
        editor.clicker(named(key))

    @app.post("/api/images/{key}/edits")
    def edit(key: str, edit: Annotated[Edit, Body()], results: bool = False) -> Answer:
        undo = editor.edit(named(key), edit, results)
        return Answer({"undo": undo, "image": views.objects(workspace, editor.review(named(key), results))})

    @app.post("/api/classes")
    def name_class(name: Annotated[Label, Body()], replaces: Annotated[str | None, Body()] = None) -> None:
        if replaces is None:
            editor.add_class(name)
        else:
            editor.rename_class(replaces, name)

    @app.post("/api/score")
    def set_score(score: Annotated[Share, Body(embed=True)]) -> None:
        editor.set_min_score(score)

    @app.post("/api/teach")
    def teach() -> None:
        worker.teach()

    @app.post("/api/cancel")
    def cancel() -> None:
        worker.cancel()

    @app.get("/api/export/{name}")
    def download(name: str) -> Response:
        if name not in EXPORTS:
            raise HTTPException(404)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(export(editor, name), headers=headers, media_type="application/octet-stream")

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in pages:
            raise HTTPException(404)
        return Response(pages[name].read_bytes(), media_type=MEDIA_TYPES[pages[name].suffix])

    return Guard(app, token)
