"""`demo`: the main job from end to end, on generated fish or particles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from PIL import Image as Pillow

from wholeshape.batch.folder import Folder, opened
from wholeshape.batch.job import Job, Settings
from wholeshape.batch.run import run
from wholeshape.batch.tasks import image_tasks
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example
from wholeshape.core.training import Effort, Progress, silent
from wholeshape.demonstration import gallery
from wholeshape.evaluating import Evaluation, evaluate
from wholeshape.fitting import fit
from wholeshape.formats.images import PathLike
from wholeshape.formats.listing import find_images
from wholeshape.formats.outputs import CURVE, RESULTS
from wholeshape.formats.records import to_record, write_coco
from wholeshape.interop import to_scene
from wholeshape.pictures.canvas import jpeg
from wholeshape.pictures.figure import figure
from wholeshape.presets import Preset

TAUGHT_SCENES, TEST_SCENES, TEST_HEAPS = 12, 12, 4
FIGURE = "figure.jpg"


def demo(
    folder: PathLike = "wholeshape-demo",
    *,
    objects: Literal["fish", "particles"] = "fish",
    preset: Preset = "default",
    effort: Effort = "quick",
    weights: PathLike | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Teach, segment, score and draw. The folder gets the data and the model too, to try the commands on."""
    root, model_name = Path(folder), f"{objects}.wsm"
    if objects == "fish":
        taught, tests = gallery.scenes(TAUGHT_SCENES, seed=1, objects=(1, 3)), gallery.scenes(TEST_SCENES, seed=2)
    else:
        taught, tests = gallery.heaps(1, seed=1, frame=(160, 224), objects=50), gallery.heaps(TEST_HEAPS, seed=2)
    with opened(root) as output:
        output.check_free(["teach", "test", model_name, FIGURE, CURVE])
        model = fit(taught, preset=preset, effort=effort, weights=weights, device=device, progress=progress)
        with output.writing(model_name, None) as draft:
            draft.write_bytes(model.to_bytes())
        save_examples(taught, output, "teach")
        save_examples(tests, output, "test")

        results = root / "results"
        tasks = image_tasks(find_images([root / "test"])[0], model.reading)
        summary = run(Job(model, Settings(), model_name), tasks, results, progress=progress)
        if summary.failures:
            raise InputError(summary.failures[0])
        scores = evaluate(root / "test" / RESULTS, results)
        with output.writing(CURVE, None) as draft:
            draft.write_bytes(scores.picture())
        with output.writing(FIGURE, None) as draft:
            draft.write_bytes(jpeg(figure(model.segment(tasks[0].path), columns=2)))
    return scores


def save_examples(examples: Sequence[Example], output: Folder, name: str) -> None:
    """Write gallery scenes into a subfolder, as PNG files and their truth in COCO."""
    scenes = [to_scene(example.image, example.outlines) for example in examples if example.image]
    for scene in scenes:
        pixels = scene.image.pixels
        with output.writing(f"{name}/{scene.image.name}", None) as draft:
            Pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(draft, "PNG")
    with output.writing(f"{name}/{RESULTS}", None) as draft:
        write_coco(draft, map(to_record, scenes))
