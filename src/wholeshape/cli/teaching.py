"""`fit` and `demo`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import wholeshape
from wholeshape.cli.options import Channel, Device, Effort, Plane, Preset, Weights, check_writable
from wholeshape.cli.terminal import progress_bars, say
from wholeshape.core.errors import InputError


def fit(
    examples: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    preset: Preset = "default",
    effort: Effort = "normal",
    seed: int = 0,
    masks: Literal["whole", "visible"] | None = None,
    see_through: Annotated[bool | None, Parameter(negative="--opaque")] = None,
    rotate: Annotated[bool | None, Parameter(negative="--upright")] = None,
    size: tuple[float, float] | None = None,
    partial: bool = False,
    channel: Channel = None,
    plane: Plane = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Teach a model from 10 to 50 outlines.

    It works out the masks, overlap, pose and size from the examples, and prints each conclusion. Options overrule it.

    Args:
        examples: An annotation file, a folder of images with their masks, or a folder of bare silhouettes.
        output: The model file to write, such as horse.wsm.
        seed: The same seed gives the same model.
        masks: Whether the outlines include hidden parts.
        see_through: Whether objects show through one another.
        rotate: Whether objects lie at any angle.
        size: MIN MAX: the square root of the smallest and the largest object's area, in pixels.
        partial: Not every object is outlined, so unmarked pixels are unknown.
    """
    check_writable(output, "model", _is_model)
    told: list[str] = []

    def tell(report: object) -> None:
        """The lines that are new: the conclusions come before the long work, and the estimate after it."""
        for line in str(report).splitlines()[len(told) :]:
            told.append(line)
            say(line)

    with progress_bars() as progress:
        model = wholeshape.fit(
            examples,
            preset=preset,
            effort=effort,
            seed=seed,
            masks=masks,
            see_through=see_through,
            rotate=rotate,
            size=size,
            partial=partial,
            channel=channel,
            plane=plane,
            weights=weights,
            device=device,
            progress=progress,
            concluded=tell,
        )
    model.save(output)
    tell(model.report)
    say(f"Wrote {output}")


def _is_model(path: Path) -> bool:
    from wholeshape.formats import model_file

    try:
        return not path.stat().st_size or bool(model_file.loads(path.read_bytes(), str(path)))
    except InputError:
        return False


def demo(
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("wholeshape-demo"),
    objects: Literal["fish", "particles"] = "fish",
    preset: Preset = "default",
    effort: Effort = "quick",
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Teach, segment, score and draw, on generated images.

    Args:
        output: The folder for the data, the model and the results.
        objects: Fish in photos, or heaps of particles in micrographs.
    """
    with progress_bars() as progress:
        scores = wholeshape.demo(
            output, objects=objects, preset=preset, effort=effort, weights=weights, device=device, progress=progress
        )
    say(f"Taught from {output / 'teach'}, and scored on {output / 'test'}, in per cent:\n{scores}")
    say(f"Open {output / 'figure.jpg'} and {output / 'results' / 'report.html'}.")
