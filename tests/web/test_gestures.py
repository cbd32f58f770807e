"""In Chromium, with a stand-in model: slow hands, failed writes, a cut connection, and keeping one's place."""

import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from wholeshape.web.app import create_app

PRESS_MS = 90


@pytest.fixture
def user(taught, folder, visit):
    """In the review step, on a.png, with a second class."""
    for number in range(6):
        shutil.copy(folder / "b.png", folder / f"c{number}.png")
    taught.editor.rescan()
    taught.post("classes", name="egg")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(taught.editor, "token"), log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        user = visit(f"http://127.0.0.1:{listener.getsockname()[1]}/token/")
        user.go("review")
        expect(user.rows).to_have_count(3)
        user.page.wait_for_timeout(550)
        yield user
        user.page.close()
        server.should_exit = True
        thread.join()
    assert not user.faults


def double_click(user, place, gap):
    user.page.mouse.move(*place)
    for pause in gap, 300:
        user.page.mouse.down()
        user.page.wait_for_timeout(PRESS_MS)
        user.page.mouse.up()
        user.page.wait_for_timeout(pause)
    user.saved()


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def own(taught):
    return sum(row["own"] for row in taught.objects())


@pytest.mark.parametrize("gap", [60, 400])
def test_a_double_click_is_one_edit(user, taught, gap):
    def button(name):
        return middle(user.find("#chosen").get_by_role("button", name=name))

    user.rows.first.click()
    double_click(user, button("Accept"), gap)
    assert own(taught) == 1
    double_click(user, button("Put in front of"), gap)
    assert taught.objects()[0]["box"] == [20, 20, 40, 40]
    double_click(user, button("Delete"), gap)
    assert len(taught.objects()) == 2
    user.press("b")
    double_click(user, user.on_screen(60, 50), gap)
    assert len(taught.objects()) == 3
    double_click(user, middle(user.find("#finish")), gap)
    assert taught.get("status")["finished"] == 1
    expect(user.find("#image-name")).to_have_text("b.png")
    user.press("Control+z")
    expect(user.find("#image-name")).to_have_text("a.png")
    expect(user.find("#finish")).to_contain_text("finish")
    assert taught.get("status")["finished"] == 0


def test_nothing_is_saved_until_all_of_it_is(user, taught):
    user.press("b")
    user.page.route("**/api/**", lambda route: route.abort())
    for x in 50, 60, 70:
        user.press("Escape")
        user.stroke((x, 45), (x, 55))
    expect(user.find("#saved")).to_have_text("Not saved")
    expect(user.find("#unsaved")).to_contain_text("A stroke in a.png (3)")
    user.shoot("offline")
    user.page.unroute("**/api/**")
    user.press("Escape")
    user.drag((80, 45), (80, 55))
    assert own(taught) == 4


def test_a_lost_answer_and_a_full_disk(user, taught, monkeypatch):
    taught.edit("accept", key=taught.objects()[0]["key"])
    user.page.route("**/edits*", lambda route: (route.fetch(), route.abort()), times=1)
    user.rows.last.click()
    user.press("Delete")
    expect(user.find("#saved")).to_have_text("Not saved")
    user.saved()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        user.press("Control+z")
        user.find("#score").fill("0.6")
        expect(user.find("#unsaved")).to_contain_text("Undo; The score")
    user.saved()
    expect(user.rows).to_have_count(3)
    assert taught.get("status")["minScore"] == 0.6


def test_an_undo_that_is_refused_is_not_used_up(user, taught):
    for row in user.rows.first, user.rows.last:
        row.click()
        user.press("a")
        user.saved()
    taught.dab(taught.objects()[-1]["key"], 75, 22)
    for _ in range(2):
        user.press("Control+z")
    expect(user.find("#unsaved")).to_contain_text("taken back. Not done. Undo")
    assert own(taught) == 2


def test_the_chosen_class_and_the_class_menu(user, taught):
    user.rows.first.click()
    user.find("#chosen select").focus()
    for key in "Escape", "e", "ArrowRight":
        user.press(key)
    expect(user.find("#image-name")).to_have_text("b.png")
    assert own(taught) == 0

    user.go("outline")
    user.press("2")
    user.page.get_by_title("Rename").first.click()
    user.page.keyboard.type("worm\n")
    taught.wait(lambda status: status["classes"][0]["name"] == "worm")
    user.saved()
    taught.rename("egg", "larva")
    user.page.reload()
    expect(user.find("#classes .active")).to_have_text("larva0")


def test_the_user_keeps_their_place(user, taught):
    user.find("#score").click(position={"x": 50, "y": 8})
    score = taught.wait(lambda status: status["minScore"] != 0.5)["minScore"]
    for _ in range(4):
        user.press("ArrowRight")
    expect(user.find("#image-name")).to_have_text("c2.png")
    user.page.wait_for_timeout(550)
    user.press("f")
    expect(user.find("#image-name")).to_have_text("c3.png")
    assert taught.get("status")["minScore"] == score

    user.find("#image-order").click()
    expect(user.find("#image-order")).to_have_text("least certain first")
    user.open("day 2/a.png")
    seen = []
    for _ in range(9):
        expect(user.find("#image-name")).not_to_have_text(seen[-1] if seen else "")
        expect(user.rows.first).to_be_visible()
        seen.append(user.find("#image-name").text_content())
        user.rows.last.click()
        user.press("Delete")
        user.saved()
        user.press("ArrowRight")
    assert len(set(seen)) == 9
    expect(user.page.get_by_title("c4.png")).to_contain_text("2 found")


def test_dragging_selects_several_and_overlapping_objects_differ_in_colour(user, taught):
    colours = [shape.evaluate("shape => shape.style.getPropertyValue('--colour')") for shape in user.objects.all()]
    assert colours[0] != colours[1]
    user.stroke((2, 2), (50, 50))
    expect(user.find("#chosen")).to_contain_text("2 objects")
    user.shoot("several")
    user.press("m")
    expect(user.rows).to_have_count(2)
    user.press("k")
    user.drag((25, 2), (25, 50))
    expect(user.rows).to_have_count(3)
    expect(user.find("#folder-count")).to_have_text("26 objects in 9 images")


def test_a_tag_does_not_bury_a_small_object_unless_it_is_selected(user):
    tag = user.find(".tag:not(.unsure) g").first
    expect(tag).to_have_css("opacity", "1")
    user.page.set_viewport_size({"width": 1280, "height": 280})
    for _ in range(6):
        user.press("-")
    expect(tag).to_have_css("opacity", "0")
    user.press("ArrowDown")
    expect(tag).to_have_css("opacity", "1")


def test_a_zoomed_picture_lies_in_one_place_before_and_after_it_is_drawn_anew(user):
    moving = user.page.evaluate("""() => {
      const notch = { deltaY: -300, clientX: 400, clientY: 300 };
      document.querySelector("#canvas").dispatchEvent(new WheelEvent("wheel", notch));
      return document.querySelector("#picture").getBoundingClientRect().toJSON();
    }""")
    expect(user.find("#drawing")).to_have_css("transform", "none")
    rested = user.find("#picture").bounding_box()
    assert rested == pytest.approx({name: moving[name] for name in rested}, abs=0.1)
    assert rested["width"] > user.find("#canvas").bounding_box()["width"]
    user.click(37, 25)
    expect(user.find("#chosen")).to_contain_text("400 (350–450)")
