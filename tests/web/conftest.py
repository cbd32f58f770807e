import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from PIL import Image as Pillow

import wholeshape
from wholeshape.core.masks import Box, Mask
from wholeshape.formats.images import Reading
from wholeshape.interop import to_scene
from wholeshape.web.app import create_app
from wholeshape.web.editor import Editor
from wholeshape.web.workspace import Options, key_of

FRAME = (60, 100)


def block(top, left, bottom, right):
    return Mask(Mask.full((bottom - top, right - left)).values, Box(top, left, bottom, right), FRAME)


class Oracle:
    """Stands in for a model: in every image, a square in front of another, and a third whose score is the red value."""

    traits = SimpleNamespace(see_through=False, labels=("object",))
    report = SimpleNamespace(lines=(("Read", "some objects"),))
    reading = Reading()

    def __init__(self, fingerprint):
        self.fingerprint, self.searched = fingerprint, []

    def segment(self, image, min_score):
        self.searched.append(image.name)
        front, back, lone = block(10, 10, 30, 30), block(20, 20, 40, 40), block(10, 70, 20, 80)
        outlines = [
            wholeshape.Outline(front, "object", True, front, 1, 0.99),
            wholeshape.Outline(back, "object", True, back - front, 2, 0.9, area_interval=(350, 450)),
            wholeshape.Outline(lone, "object", True, lone, 3, image.pixels[0, 0, 0] / 100),
        ]
        return to_scene(image, outlines)

    def complete(self, image, outlines):
        """Each object goes on for two more rows, unseen."""
        return to_scene(image, [replace(o, mask=o.mask | o.mask.moved(2, 0, FRAME), visible=o.mask) for o in outlines])

    def save(self, path):
        path.write_text(self.fingerprint)


class Page:
    """The requests that the page makes."""

    def __init__(self, folder, **options):
        self.editor = Editor(folder, Options(**options))
        self.client = TestClient(create_app(self.editor, "token"), base_url="http://127.0.0.1:8000/token/")

    def get(self, path, **query):
        return self.client.get(f"api/{path}", params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.client.post(f"api/{path}", json=body).raise_for_status().json()

    def objects(self, name="a.png", results=True):
        return self.get(f"images/{key_of(name)}", results=results)["objects"]

    def attempt(self, kind, name="a.png", **fields):
        return self.client.post(f"api/images/{key_of(name)}/edits?results=true", json={"kind": kind, **fields})

    def edit(self, kind, name="a.png", **fields):
        return self.attempt(kind, name, **fields).raise_for_status().json()

    def dab(self, key, x, y, name="a.png", radius=4, mode="brush", **fields):
        return self.edit("stroke", name, key=key, mode=mode, points=[[x, y]], radius=radius, **fields)

    def wait(self, until=lambda status: not (status["teaching"] or status["loading"])):
        deadline = time.monotonic() + 30
        while not until(status := self.get("status")):
            assert time.monotonic() < deadline, status
            time.sleep(0.01)
        return status

    def teach(self):
        self.post("teach")
        self.wait()
        return self.wait(lambda status: not status["model"] or status["model"]["searched"] == status["images"])


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "images"
    (folder / "day 2").mkdir(parents=True)
    for name, red in {"a.png": 70, "b.png": 98, "day 2/a.png": 45}.items():
        Pillow.new("RGB", FRAME[::-1], (red, 0, 0)).save(folder / name)
    return folder


@pytest.fixture
def teacher(monkeypatch):
    """Replaces `fit` and `load`. It keeps each call's examples, and teaching lasts until `go` is set."""
    teacher = SimpleNamespace(lessons=[], go=threading.Event())
    teacher.go.set()

    def fit(examples, progress, **options):
        teacher.lessons.append(list(examples))
        while not teacher.go.wait(0.01):
            progress("Learning", 1, 4)
        return Oracle(f"model {len(teacher.lessons)}")

    monkeypatch.setitem(vars(wholeshape), "fit", fit)
    monkeypatch.setitem(vars(wholeshape), "load", lambda path, *_: Oracle(path.read_text()))
    return teacher


@pytest.fixture
def start(folder, teacher):
    """Starts the server on the folder, in place of the one before."""
    pages = []

    def start(**options):
        if pages:
            pages.pop().editor.close()
        pages.append(Page(folder, **options))
        return pages[0]

    yield start
    for page in pages:
        page.editor.close()


@pytest.fixture
def page(start):
    return start()


@pytest.fixture
def taught(page):
    page.teach()
    return page
