"""`segment`, `layers` and `complete`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import wholeshape
from wholeshape.cli.options import Channel, Device, Plane, Weights, expanded
from wholeshape.cli.terminal import complain, one_line, progress_bars, say
from wholeshape.core.errors import InputError
from wholeshape.core.units import MICROMETRE

if TYPE_CHECKING:
    from wholeshape.batch.job import Runner
    from wholeshape.batch.run import Summary

Format = Literal["coco-visible", "yolo", "labelme", "imagej", "tiff", "geojson"]
MOST_NAMED = 10  # images to check, in the last lines
ModelFile = Annotated[Path, Parameter(help="A file that fit wrote.")]
Images = Annotated[
    Path, Parameter(help="Files, folders, or a COCO file, of which only the image list is read.", required=True)
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    """What every batch takes.

    Args:
        output: The folder for report.html, the tables, the outlines and the pictures.
        format: Also write the results for another tool. It may be given more than once.
        figure: Also draw four panels for each image: input, visible, completed and order.
        pixel_size: The side of a pixel, for a table in real units. It overrules the file's own.
        unit: The unit of --pixel-size, and of the tables.
        region: Count only here: X,Y,WIDTH,HEIGHT in pixels, a mask image, or an ImageJ .roi or RoiSet.zip.
        track: Follow each object through a film, or through a folder of frames.
        overwrite: Remove the results of other images from the output folder.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
    """

    output: Annotated[Path, Parameter(alias="-o")]
    format: tuple[Format, ...] = ()
    figure: bool = False
    pixel_size: float | None = None
    unit: str = MICROMETRE
    region: str | None = None
    channel: Channel = None
    plane: Plane = None
    track: bool = False
    overwrite: bool = False
    scheduler: str | None = None
    weights: Weights = None
    device: Device = None


def segment(
    model: ModelFile, /, *images: Images, options: Options, min_score: float = 0.5, explain: bool = False
) -> int:
    """Find, complete and order the objects in photos and micrographs.

    Args:
        min_score: Leave out objects scored lower. A score is roughly the chance that the object is real.
        explain: Also draw the steps of the paper's finder, for a model taught with --preset paper.
    """
    return _run(model, expanded(images), options, command="segment", min_score=min_score, explain=explain)


def layers(
    model: ModelFile, /, *images: Images, options: Options, near: Literal["bright", "dark"] | None = None
) -> int:
    """Find, complete and order the objects in depth or flat-shaded images.

    Args:
        near: How nearer objects look: by default bright in 8-bit images, and dark in measured depth.
    """
    return _run(model, expanded(images), options, command="layers", near=near)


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
        from wholeshape.formats.listing import find_images, listed_categories
        from wholeshape.formats.regions import Region

        shared = {
            name: getattr(options, name) for name in ("figure", "pixel_size", "unit", "channel", "plane", "track")
        }
        region = None if options.region is None else Region.of(options.region)
        settings = Settings(**shared, **particular, region=region)
        files, notes = ([], []) if settings.annotations else find_images(sources, options.output, options.region)
        # With a scheduler the device is the workers', and this machine need not have one like it.
        loaded = wholeshape.load(model, options.weights, "cpu" if options.scheduler else options.device)
        job = Job(loaded, settings, model.name, {} if settings.annotations else listed_categories(sources))
        tasks = image_tasks(files, job.reading)
        if settings.annotations:
            tasks = annotation_tasks(job.annotations)
            sources = (*sources, *{entry.source for entry in job.annotations.entries})
            notes += job.annotations.notes
        for note in notes:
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
        _conclude(summary, options.output, options.unit)
    return int(bool(summary.failures))


def _conclude(summary: Summary, output: Path, wanted: str) -> None:
    from wholeshape.batch.results import REPORT
    from wholeshape.core.words import counted

    remarks = [f"{summary.resumed} done before"] * bool(summary.resumed)
    remarks += [f"{len(summary.failures)} more skipped"] * bool(summary.failures)
    aside = f" ({', '.join(remarks)})" if remarks else ""
    if wanted != MICROMETRE or any(source for _, _, source in summary.scales):
        for (size, unit, source), count in list(summary.scales.items())[:MOST_NAMED]:
            scale = f"{size:g} {unit} a pixel ({source})" if source else "none found, so sizes are in pixels"
            say(f"Scale of {counted(count, 'image')}: {scale}")
    tracks = f" on {counted(summary.tracks, 'track')}" if summary.tracks else ""
    say(f"Wrote {counted(summary.objects, 'object')}{tracks} in {counted(summary.images, 'image')}{aside} to {output}")
    say(f"Open {output / REPORT}")
    if summary.to_check:
        say(f"Look at the overlays of {counted(len(summary.to_check), 'image')} before you use the numbers:")
    for name, reason in summary.to_check[:MOST_NAMED]:
        say(f"  {one_line(name)}: {reason}")
    if summary.to_check[MOST_NAMED:]:
        say(f"  and {len(summary.to_check) - MOST_NAMED:,} more, in the check column of images.csv")


def _runner(options: Options) -> AbstractContextManager[Runner]:
    if options.scheduler is None:
        from wholeshape.batch.local import run_locally

        return nullcontext(run_locally)
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: pip install 'wholeshape[cluster]'")
    from wholeshape.batch.cluster import connected

    return connected(options.scheduler, options.weights, options.device)
