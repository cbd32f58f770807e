"""The routes. Each is a line or two: `editor` does the work, and `views` words the answer."""

import json
from pathlib import Path
from typing import Annotated, Any

from fastapi import BackgroundTasks, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp

from wholeshape.core.errors import InputError
from wholeshape.web import display, views
from wholeshape.web.editor import Editor, View
from wholeshape.web.edits import Edit, Key, Label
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


def _view(results: bool = False, model: str | None = None) -> View:
    return View(results, model)


def _layers(layers: str | None = None) -> list[display.Layer] | None:
    try:
        return None if layers is None else TypeAdapter(list[display.Layer]).validate_json(layers)
    except ValidationError as error:
        raise RequestValidationError([{"loc": ["layers"], "msg": error.errors()[0]["msg"]}]) from error


Viewing = Annotated[View, Depends(_view)]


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

    @app.get("/api/order")
    def order(by: views.Order = "name") -> Answer:
        return Answer(views.ordered(editor, by))

    @app.get("/api/images")
    def images(key: Annotated[list[str], Query(max_length=LONGEST_LISTING)]) -> Answer:
        return Answer(views.listing(editor, key))

    @app.get("/api/sizes")
    def sizes() -> Answer:
        return Answer(views.sizes(editor))

    @app.get("/api/images/{key}")
    def objects(key: str, view: Viewing) -> Answer:
        return Answer(views.objects(editor, named(key), view))

    @app.get("/api/images/{key}/picture")
    def picture(
        key: str, layers: Annotated[list[display.Layer] | None, Depends(_layers)], thumbnail: bool = False
    ) -> Response:
        image = workspace.read(named(key)) if thumbnail else workspace.image(named(key))
        return Response(display.picture(image, layers, thumbnail), media_type="image/jpeg")

    @app.post("/api/images/{key}/analyse")
    def analyse(key: str) -> None:
        editor.clicker(named(key))

    @app.post("/api/images/{key}/edits")
    def edit(key: str, edit: Annotated[Edit, Body()], view: Viewing, request: Key | None = None) -> Answer:
        undo = editor.once(request, lambda: editor.edit(named(key), edit, view))
        return Answer({"undo": undo, "image": views.objects(editor, named(key), view)})

    @app.post("/api/revert")
    def revert(token: Annotated[Key, Body(embed=True)], view: Viewing, request: Key | None = None) -> Answer:
        return Answer({"undo": editor.once(request, lambda: editor.revert(token, view))})

    @app.post("/api/classes")
    def name_class(
        name: Annotated[Label, Body()], class_id: Annotated[str | None, Body()] = None, request: Key | None = None
    ) -> Answer:
        return Answer({"undo": editor.once(request, lambda: editor.name_class(name, class_id))})

    @app.post("/api/classes/delete")
    def delete_class(class_id: Annotated[str, Body(embed=True)], request: Key | None = None) -> Answer:
        return Answer({"undo": editor.once(request, lambda: editor.delete_class(class_id))})

    @app.post("/api/score")
    def set_score(score: Annotated[display.Share, Body(embed=True)]) -> None:
        editor.configure(min_score=score)

    @app.post("/api/learn")
    def learn(learn: Annotated[bool, Body(embed=True)]) -> None:
        editor.configure(learn=learn)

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
