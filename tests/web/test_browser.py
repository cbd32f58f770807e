"""The whole loop in Chromium, against the real command. A screenshot of each step is left in pytest's folder."""

import csv
import re
import subprocess
import sys
from contextlib import contextmanager

from PIL import Image as Pillow
from playwright.sync_api import expect

import wholeshape
from wholeshape.demonstration import gallery
from wholeshape.formats.read import read_annotations, read_examples
from wholeshape.web.review import innermost

MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 240_000  # numba may have to compile first


@contextmanager
def server(folder):
    """The address of a running `wholeshape serve`, which is killed afterwards with no chance to tidy up."""
    command = [sys.executable, "-m", "wholeshape", "serve", folder, "--preset", "paper", "--effort", "quick"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def outline(user, folder, name, truth):
    """Click until the saved outline is good, as a user would who sees it."""

    def saved():
        return read_annotations(folder / f"wholeshape-work/outlines/{name}.json").entries[0].outlines()[-1].mask

    user.press("Escape")
    user.press("e")
    user.click(*innermost(truth))
    for _ in range(3):
        if saved().iou(truth) < 0.8:
            missed, extra = truth - saved(), saved() - truth
            user.click(
                *innermost(max(missed, extra, key=lambda m: m.area)), "left" if missed.area >= extra.area else "right"
            )
    assert saved().iou(truth) >= 0.7


def test_outline_teach_review_correct_export_and_restart(visit, tmp_path):
    folder = tmp_path / "reef"
    folder.mkdir()
    scenes = {f"dive-{n}.png": scene for n, scene in enumerate(gallery.scenes(4, seed=3, objects=(3, 3)))}
    for name, scene in scenes.items():
        Pillow.fromarray(scene.image.pixels).save(folder / name)
    (folder / f"torn {MARKUP}.png").write_text("not an image")
    originals = {path: path.read_bytes() for path in folder.iterdir()}

    with server(folder) as address:
        user, other_tab = visit(address), visit(address)
        user.find("#learn").uncheck()
        user.page.get_by_title("torn").click()
        expect(user.find("#notice")).to_contain_text(f"torn {MARKUP}.png: ")
        user.shoot("0-unreadable")
        user.page.get_by_label("New class").fill(f"fish {MARKUP}")
        user.press("Enter")
        expect(user.find("#classes")).to_have_text(f"fish {MARKUP}0")
        user.page.get_by_title("Rename").click()
        user.page.keyboard.type("fish\n")
        expect(user.find("#classes")).to_have_text("fish0")

        for name in list(scenes)[1::-1]:
            user.open(name)
            for truth in scenes[name].outlines:
                outline(user, folder, name, truth.visible)
            user.page.wait_for_timeout(550)
            user.press("f")
            expect(user.find("#finished")).to_be_checked()
        user.shoot("1-outline")
        expect(other_tab.objects).to_have_count(3)
        other_tab.press("b")
        other_tab.drag((4, 4), (30, 4))
        expect(user.objects).to_have_count(4)
        for keys, count in [("Control+z", 3), ("Control+Shift+z", 4), ("Control+z", 3)]:
            other_tab.press(keys)
            expect(other_tab.objects).to_have_count(count)
        other_tab.page.close()
        user.page.reload()
        expect(user.objects).to_have_count(3)

        user.go("teach")
        user.find("#teach").click()
        user.find("#cancel").click()
        expect(user.find("#teach")).to_be_visible(timeout=PATIENCE_MS)
        expect(user.find("#teach")).to_have_text("Teach")
        user.find("#teach").click()
        expect(user.find("#teaching")).to_be_visible()
        user.shoot("2-teaching")
        expect(user.find("#report")).to_contain_text("6 objects (fish: 6) in 2 images", timeout=PATIENCE_MS)
        expect(user.find("#activity")).to_be_hidden(timeout=PATIENCE_MS)
        user.shoot("3-taught")

        user.go("review")
        user.open("dive-2.png")
        user.find("#score").fill("0.1")
        expect(user.rows.nth(1)).to_be_visible()
        found = user.rows.count()
        user.rows.first.click()
        expect(user.find("#shapes .seen.selected")).to_have_count(1)
        expect(user.find("#histogram .selected")).to_have_count(1)
        user.shoot("4-review")
        user.press("a")
        expect(user.rows.first).to_contain_text("✓")
        user.rows.last.click()
        user.press("Delete")
        expect(user.rows).to_have_count(found - 1)

        # Two new objects in a corner, of which the second goes on behind the first.
        for tool, start, end in [("b", (14, 3), (14, 20)), ("b", (3, 10), (8, 10)), ("h", (8, 10), (14, 10))]:
            if tool == "b":
                user.press("Escape")
            user.press(tool)
            user.drag(start, end)
        expect(user.find("#shapes .unseen.selected")).to_have_count(1)
        user.find("#peel").fill("1")
        expect(user.find("#shapes .bared.selected")).to_have_count(1)
        user.shoot("5-peeled")
        user.find("#peel").fill("0")
        user.page.get_by_role("button", name="Put in front of").first.click()
        expect(user.page.get_by_role("button", name="Put behind").first).to_be_visible()
        kept = user.rows.count()
        user.page.wait_for_timeout(550)
        user.find("#finish").click()
        expect(user.page.get_by_title("dive-2.png")).to_contain_text(f"✓ {kept} objects")

        user.go("export")
        for name in ("report.html", "objects.csv", "annotations.json", "model.wsm"):
            with user.page.expect_download() as download:
                user.find(f"[data-file='{name}']").click()
            download.value.save_as(folder / name)
        user.shoot("6-export")
    expect(user.find("#offline")).to_be_visible()

    with (folder / "objects.csv").open(encoding="utf-8-sig") as file:
        assert sum(row["image"] == "dive-2.png" for row in csv.DictReader(file)) == kept
    assert len(read_annotations(folder / "annotations.json").entries[2].outlines()) == kept
    assert wholeshape.load(folder / "model.wsm").traits.labels == ("fish",)
    assert [len(e.outlines) for e in read_examples(folder / "wholeshape-work/outlines")[0]] == [3, 3, kept]

    with server(folder) as address:
        again = visit(address)
        again.open("dive-2.png")
        expect(again.objects).to_have_count(kept)
        again.go("teach")
        expect(again.find("#report")).to_contain_text("6 objects")
    assert user.faults + other_tab.faults + again.faults == []
    assert all(path.read_bytes() == content for path, content in originals.items())
