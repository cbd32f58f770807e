import numpy as np
import pytest

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Outline
from wholeshape.core.masks import Mask
from wholeshape.interop import as_outlines, to_detections, to_labels, to_masks, to_scene

FRAME = (20, 30)
STACK = np.zeros((2, *FRAME), bool)
STACK[0, 2:8, 3:9] = STACK[1, 10:18, 12:28] = True
MASKS = [Mask.from_array(plane) for plane in STACK]
LABELS = 300 * STACK[0] + 2**40 * STACK[1]


@pytest.fixture
def scene():
    behind = Mask.from_crop(np.ones((6, 6)), 5, 5, FRAME)
    outlines = [Outline(behind, "b", True, behind - MASKS[0], 2, 0.5), Outline(MASKS[0], "a", order=1, score=0.75)]
    return to_scene(np.zeros(FRAME), outlines)


@pytest.mark.parametrize(
    "masks",
    [
        STACK,
        STACK[:, None] * np.uint8(255),
        STACK * 0.7 + 0.1,
        [*STACK.astype(np.uint8), np.zeros(FRAME)],
        STACK.any(0),
        STACK.any(0)[..., None] * 255,
        STACK.any(0) * 0.8 + 0.1,
        STACK * 9.5 - 4.25,
        LABELS,
        LABELS[None],
        LABELS.astype(float),
        MASKS,
        [Outline(mask) for mask in MASKS],
    ],
)
def test_every_form_gives_the_same_masks(masks):
    assert [outline.mask for outline in as_outlines(masks, FRAME)] == MASKS


def test_an_item_of_a_stack_is_one_object_in_however_many_pieces():
    assert [outline.mask for outline in as_outlines([STACK.any(0)], FRAME)] == [MASKS[0] | MASKS[1]]
    assert as_outlines([], FRAME) == as_outlines(np.zeros(FRAME), FRAME) == []


@pytest.mark.parametrize(
    "masks", [STACK[:, 1:], LABELS.T, STACK.transpose(1, 2, 0), [np.ones(4)], "masks.png", None, 3]
)
def test_anything_else_is_refused(masks):
    with pytest.raises(InputError, match=r"^masks: "):
        as_outlines(masks, FRAME)


def test_arrays_run_from_front_to_back(scene):
    assert [thing.label for thing in scene] == ["a", "b"]
    assert to_masks(scene).sum((1, 2)).tolist() == [36, 36]
    assert to_masks(scene, "hidden").sum((1, 2)).tolist() == [0, 12]
    assert np.array_equal([to_labels(scene) == 1, to_labels(scene) == 2], to_masks(scene, "visible"))


def test_detections_there_and_back(scene):
    supervision = pytest.importorskip("supervision")
    found = to_detections(scene, labels=["b", "a"])
    assert (found.xyxy.tolist(), found.class_id.tolist()) == ([[3, 2, 9, 8], [5, 5, 11, 11]], [1, 0])
    (back,) = to_scene(scene.image, found[found.confidence < 0.6])
    assert (back.whole, back.visible, back.label, back.score, back.order) == (
        scene[1].whole,
        scene[1].visible,
        "b",
        0.5,
        2,
    )
    assert as_outlines(to_detections(scene[:0]), FRAME) == []
    with pytest.raises(InputError, match="boxes but no outlines"):
        as_outlines(supervision.Detections(found.xyxy), FRAME)
