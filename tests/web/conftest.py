import re
import shutil
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from PIL import Image as Pillow
from playwright.sync_api import expect, sync_playwright

import wholeshape
from wholeshape.core.masks import Box, Mask
from wholeshape.core.training import Traits
from wholeshape.formats.images import Reading
from wholeshape.interop import to_scene
from wholeshape.web.app import create_app
from wholeshape.web.editor import Editor
from wholeshape.web.workspace import Options, key_of

FRAME = (60, 100)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LAPTOP = {"width": 1280, "height": 800}
PATIENCE_MS = 240_000  # numba may have to compile first


def block(top, left, bottom, right):
    return Mask(Mask.full((bottom - top, right - left)).values, Box(top, left, bottom, right), FRAME)


class Oracle:
    """Stands in for a model: in every image, a square in front of another, and a third whose score is the red value."""

    traits = Traits(("object",), (10, 20))
    report = SimpleNamespace(lines=(("Read", "some objects"),))
    reading = Reading()

    def __init__(self, fingerprint):
        self.fingerprint, self.searched = fingerprint, []
        self.traits = type(self).traits

    def segment(self, image, min_score):
        self.searched.append(image.name)
        label = self.traits.labels[0]
        front, back, lone = block(10, 10, 30, 30), block(20, 20, 40, 40), block(10, 70, 20, 80)
        outlines = [
            wholeshape.Outline(front, label, True, front, 1, 0.99),
            wholeshape.Outline(back, label, True, back - front, 2, 0.9, area_interval=(350, 450)),
            wholeshape.Outline(lone, label, True, lone, 3, image.pixels[0, 0, 0] / 100),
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

    def revert(self, token):
        return self.client.post("api/revert?results=true", json={"token": token})

    def classes(self):
        return {row["name"]: row["id"] for row in self.get("status")["classes"]}

    def rename(self, old, new):
        return self.post("classes", name=new, class_id=self.classes()[old])["undo"]

    def listed(self, by="name"):
        return self.get("images", key=self.get("order", by=by)["keys"])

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
        teacher.options = options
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
        pages[0].wait()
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


@pytest.fixture
def oracle():
    return Oracle


class User:
    def __init__(self, browser, address, shots):
        self.page, self.shots, self.faults = browser.new_page(viewport=LAPTOP), shots, []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on("request", lambda r: r.url.startswith((address, "blob:")) or self.faults.append(r.url))
        self.page.goto(address)
        self.find, self.press = self.page.locator, self.page.keyboard.press
        self.objects, self.rows = self.find("#shapes .seen"), self.find("#table tbody tr")

    def open(self, name):
        row = self.page.get_by_title(name, exact=True)
        row.click()
        expect(self.find("#picture")).to_have_attribute("href", re.compile(row.get_attribute("data-image")))

    def go(self, step):
        self.find(f"#steps [data-go={step}]").click()

    def on_screen(self, x, y):
        box = self.find("#picture").bounding_box()
        zoom = box["width"] / float(self.find("#picture").get_attribute("width"))
        return box["x"] + (x + 0.5) * zoom, box["y"] + (y + 0.5) * zoom

    def click(self, x, y, button="left"):
        self.page.mouse.click(*self.on_screen(x, y), button=button)
        self.saved()

    def stroke(self, start, end):
        self.page.mouse.move(*self.on_screen(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(*end), steps=4)
        self.page.mouse.up()

    def drag(self, start, end):
        self.stroke(start, end)
        self.saved()

    def saved(self):
        expect(self.find("#saved")).to_have_text("Saved", timeout=PATIENCE_MS)

    def shoot(self, name):
        self.page.screenshot(path=self.shots / f"{name}.png")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens an address in a new tab. Its screenshots are left in pytest's folder."""
    return lambda address: User(browser, address, tmp_path)
