"""What ImageJ's and QuPath's files share: they lie beside their image without naming it, and their shapes may lie on
any plane of it. Neither program turns a photo upright."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from wholeshape.core.errors import InputError
from wholeshape.core.image import COLOURS, Position
from wholeshape.core.masks import Frame
from wholeshape.formats.annotations import Entry, Marks
from wholeshape.formats.drawing import Drawing
from wholeshape.formats.limits import reading
from wholeshape.formats.paths import IMAGE_SUFFIXES, stem, walk, words
from wholeshape.formats.rasters.opening import open_raster
from wholeshape.formats.rasters.planes import upright_frame
from wholeshape.formats.rasters.series import Raster

# As in cells.tif_RoiSet.zip.
NO_NAME = {"roi", "rois", "roiset", "set", "annotations", "detections", *(suffix[1:] for suffix in IMAGE_SUFFIXES)}


class Slice(NamedTuple):
    """Where in a stack a shape was drawn, counted from 0: by time and z, or else by its number among all slices."""

    time: int = 0
    z: int = 0
    number: int | None = None

    def position(self, raster: Raster) -> Position:
        if self.number is None:
            return raster.position(raster.plane_at(self.time, self.z))
        channels = 1 if raster.series[0].channels == COLOURS else raster.read(0).colours().shape[2]
        return raster.position(self.number // channels)


def _key(path: PurePath) -> tuple[str, ...]:
    return tuple(word for word in words(stem(path)) if word not in NO_NAME)


def images_near(path: Path) -> tuple[Path, list[Path]]:
    """The folder that the user means, and its images: those below it too, unless they named one file in it."""
    if path.is_dir():
        return path, list(walk(path, IMAGE_SUFFIXES))
    return path.parent, list(walk(path.parent, IMAGE_SUFFIXES, depth=0))


def image_of(file: Path, images: Sequence[Path], files: Sequence[Path]) -> Path | None:
    """The image that the file or its folder is named after, or else the only one beside it."""
    near = [image for image in images if image.parent == file.parent]
    if len(same := [image for image in near if stem(file) in (stem(image), image.name.casefold())]) == 1:
        return same[0]
    for name in filter(None, (_key(file), _key(file.parent))):
        for among in (near, images):
            if len(named := [image for image in among if _key(image) == name]) == 1:
                return named[0]
    one_shape = file.suffix.lower() == ".roi"
    if not one_shape and sum(other.parent == file.parent for other in files) > 1:
        return None  # the images beside it are those of the other files
    near = near or (list(images) if len(files) == 1 or one_shape else [])
    if len(near) > 1:
        raise InputError(f"{file}: it could belong to {near[0].name} or {near[1].name}; name it after its image")
    return near[0] if near else None


def entries(
    name: str,
    file: Path,
    image: Path | None,
    drawings: Mapping[Slice | Position | None, Drawing],
    upright: bool = False,
) -> Iterator[Entry]:
    """One for each plane of the image that has shapes. `upright` ones were not drawn on the stored pixels."""
    raster = None
    if image:
        with open_raster(image) as raster, reading(file, "annotation file"):
            planes = {place: _position(place, raster) for place in drawings}
    else:
        planes = dict.fromkeys(drawings)
    for position in dict.fromkeys(planes.values()):
        drawing = Drawing.joined([drawing for place, drawing in drawings.items() if planes[place] == position])
        decode = partial(_marks, drawing, 1 if upright or raster is None else raster.orientation)
        locate = partial(Path, image) if image else lambda: None
        negative = not (drawing.objects or drawing.tally.skipped)
        yield Entry(name, file, decode, locate, extent=drawing.extent, negative=negative, position=position)


def _position(place: Slice | Position | None, raster: Raster) -> Position | None:
    if raster.planes == 1:
        return None
    return place.position(raster) if isinstance(place, Slice) else place


def _marks(drawing: Drawing, orientation: int, frame: Frame) -> Marks:
    return drawing.marks(upright_frame(frame, orientation)).upright(orientation)
