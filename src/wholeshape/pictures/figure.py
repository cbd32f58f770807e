"""The four-panel figure: the input, what shows, the whole shapes and their order."""

from PIL import Image as Pillow

from wholeshape.core.scene import Scene
from wholeshape.pictures.canvas import Picture, backdrop, panel_grid
from wholeshape.pictures.overlay import colour_of, draw_hidden, draw_region, draw_tags, draw_visible

DIMMED = 0.35  # the image's brightness behind the drawn shapes
DARKEST = 70  # the grey of the farthest object


def figure(scene: Scene, columns: int = 4) -> Picture:
    image = backdrop(scene.image)
    visible, completed = image.copy(), image.point(lambda value: DIMMED * value)
    draw_visible(visible, scene)
    draw_visible(completed, scene)
    draw_hidden(completed, scene)

    ordered = Pillow.new("RGB", image.size)
    for thing in reversed(scene):
        grey = round(255 - (255 - DARKEST) * ((thing.order or 1) - 1) / max(len(scene) - 1, 1))
        draw_region(ordered, thing.whole, (grey, grey, grey), 255 if thing.order else DARKEST, 1)
    for index, thing in enumerate(scene):
        draw_region(ordered, thing.whole, colour_of(index), 0, 1)
    draw_tags(ordered, scene, [[str(thing.order or "–")] for thing in scene], scale=1.5)
    return panel_grid(
        {"Input": image, "Visible": visible, "Completed": completed, "Order (1 is in front)": ordered}, columns
    )
