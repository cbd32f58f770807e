"""`segment`, `layers` and `complete`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import wholeshape
from wholeshape.cli.options import Channel, Device, Plane, Weights
from wholeshape.cli.terminal import complain, progress_bars, say
from wholeshape.core.errors import InputError

if TYPE_CHECKING:
    from wholeshape.batch.job import Runner

Format = Literal["coco-visible", "yolo", "labelme", "imagej", "tiff"]
ModelFile = Annotated[Path, Parameter(help="A file that fit wrote.")]
Images = Annotated[
    Path, Parameter(help="Files, folders, or a COCO file, of which only the image list is read.", required=True)
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    """What every batch takes.

    Args:
        output: The folder for annotations.json, objects.csv, images.csv and the pictures.
        format: Also write the results for another tool. It may be given more than once.
        figure: Also draw four panels for each image: input, visible, completed and order.
        pixel_size: The side of a pixel, for a table in real units. It overrules the size in an OME-TIFF file.
        unit: The unit of --pixel-size.
        overwrite: Remove the results of other images from the output folder.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
    """

    output: Annotated[Path, Parameter(alias="-o")]
    format: tuple[Format, ...] = ()
    figure: bool = False
    pixel_size: float | None = None
    unit: str = "µm"
    channel: Channel = None
    plane: Plane = None
    overwrite: bool = False
    scheduler: str | None = None
    weights: Weights = None
    device: Device = None


def segment(
    model: ModelFile, /, *images: Images, options: Options, min_score: float = 0.5, explain: bool = False
) -> int:
    """Find, complete and order the objects in photos and micrographs.

    Args:
        min_score: Leave out objects scored lower. From 0.5 on, an object is more likely real than not.
        explain: Also draw the steps of the paper's finder, for a model taught with --preset paper.
    """
    return _run(model, images, options, command="segment", min_score=min_score, explain=explain)


def layers(
    model: ModelFile, /, *images: Images, options: Options, near: Literal["bright", "dark"] | None = None
) -> int:
    """Find, complete and order the objects in depth or flat-shaded images.

    Args:
        near: How nearer objects look: by default bright in 8-bit images, and dark in measured depth.
    """
    return _run(model, images, options, command="layers", near=near)


def complete(model: ModelFile, annotations: Path, /, *, options: Options) -> int:
    """Complete and order visible masks from any tool.

    Args:
        annotations: The visible masks, in any format that fit reads, with their images.
    """
    return _run(model, (annotations,), options, command="complete", annotations=annotations.absolute())


def _run(model: Path, sources: tuple[Path, ...], options: Options, **particular: Any) -> int:
    with progress_bars() as progress:
        from wholeshape.batch.job import Job, Settings
        from wholeshape.batch.run import run
        from wholeshape.batch.tasks import annotation_tasks, image_tasks
        from wholeshape.formats.annotations import counted

        shared = {name: getattr(options, name) for name in ("figure", "pixel_size", "unit", "channel", "plane")}
        settings = Settings(**shared, **particular)
        tasks = [] if settings.annotations else image_tasks(sources, options.output)
        # With a scheduler the device is the workers', and this machine need not have one like it.
        job = Job(wholeshape.load(model, options.weights, "cpu" if options.scheduler else options.device), settings)
        if settings.annotations:
            tasks = annotation_tasks(job.annotations)
            sources = (*sources, *{entry.source for entry in job.annotations.entries})
            for note in job.annotations.notes:
                complain(note)
        with _runner(options) as runner:
            summary = run(
                job,
                tasks,
                options.output,
                sources=sources,
                formats=options.format,
                runner=runner,
                overwrite=options.overwrite,
                progress=progress,
                report=complain,
            )
    if summary.images:
        remarks = [f"{summary.resumed} done before"] * bool(summary.resumed)
        remarks += [f"{len(summary.failures)} more skipped"] * bool(summary.failures)
        aside = f" ({', '.join(remarks)})" if remarks else ""
        found = f"{counted(summary.objects, 'object')} in {counted(summary.images, 'image')}"
        say(f"Wrote {found}{aside} to {options.output}")
    return int(bool(summary.failures))


def _runner(options: Options) -> AbstractContextManager["Runner"]:
    if options.scheduler is None:
        from wholeshape.batch.local import run_locally

        return nullcontext(run_locally)
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: pip install 'wholeshape[cluster]'")
    from wholeshape.batch.cluster import connected

    return connected(options.scheduler, options.weights, options.device)
