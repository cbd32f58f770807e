"""What every reader returns: a list of images whose outlines are decoded only when asked for."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.image import ChannelChoice, Position
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats.images import PlaneChoice, Reader, Reading, opened
from wholeshape.formats.limits import Refused, reading
from wholeshape.formats.rasters.opening import open_raster
from wholeshape.formats.rasters.planes import TURNS, upright_mask
from wholeshape.formats.rasters.series import Raster


@dataclass(frozen=True)
class Marks:
    """All that is drawn on one image. `empty` counts the objects left out for covering no pixel."""

    outlines: tuple[Outline, ...] = ()
    ignore: Mask | None = None
    background: Mask | None = None
    empty: int = 0

    def upright(self, orientation: int) -> Marks:
        """Of marks that were drawn on a photo's stored pixels."""
        if orientation not in TURNS:
            return self

        def turned(mask: Mask | None) -> Mask | None:
            return None if mask is None else upright_mask(mask, orientation)

        outlines = tuple(
            replace(outline, mask=upright_mask(outline.mask, orientation), visible=turned(outline.visible), center=None)
            for outline in self.outlines
        )
        return replace(self, outlines=outlines, ignore=turned(self.ignore), background=turned(self.background))


@dataclass(frozen=True)
class Entry:
    """One image of an annotation set. `name` is its path as `source`, the annotation file, gives it."""

    name: str
    source: Path
    decode: Callable[[Frame], Marks] = field(repr=False)
    locate: Callable[[], Path | None] = field(repr=False)
    stated: Frame | None = None
    """The image's size, if the annotation gives it."""
    extent: Frame | None = None
    """The size that holds its shapes, for when there is neither that nor an image."""
    embedded: Callable[[], bytes] | None = field(default=None, repr=False)
    negative: bool = False
    """Having no outlines means that it holds no object, and not that nobody has looked."""
    examined: bool = False
    """Its format lists only images that were looked at, so results on it can be scored even if it has no outlines."""
    partial: bool = False
    position: Position | None = None
    """The plane of a stack that it was drawn on, if it says."""
    channel_files: bool = False
    """The image's other channels lie in the files beside it."""
    id: Any = None
    """The image's id in a COCO file."""

    @cached_property
    def image_path(self) -> Path | None:
        return self.locate()

    @cached_property
    def frame(self) -> Frame:
        """The size of the masks."""
        known = self.stated or (None if self.has_image else self.extent)
        return known or self.header.frame(self.position.plane if self.position else 0)

    @property
    def has_image(self) -> bool:
        return bool(self.image_path or self.embedded)

    @property
    def content(self) -> Path | bytes:
        """The image's file, or its content."""
        if self.image_path:
            return self.image_path
        if not self.embedded:
            raise InputError(f"{self.source}: its image {self.name} was not found")
        with reading(self.source, "embedded image"):
            return self.embedded()

    @property
    def header(self) -> Raster:
        with open_raster(self.content, self.image_path or self.source) as raster:
            return raster

    def marks(self) -> Marks:
        """Decodes the masks, anew at each call. It needs the image only if the annotation gives no size."""
        with reading(self.source, "annotation file"):
            try:
                return self.decode(self.frame)
            except Refused as error:
                raise Refused(f"{error} (in {self.name})" if self.name != self.source.name else error) from error

    def outlines(self) -> tuple[Outline, ...]:
        return self.marks().outlines


@dataclass(frozen=True)
class Annotations:
    """An annotation set. `whole` says whether its masks include hidden parts, and is None if it is silent."""

    path: Path
    format: str
    entries: Sequence[Entry]
    labels: tuple[str, ...]
    notes: tuple[str, ...] = ()
    whole: bool | None = None
    bare: bool = False
    """The entries are silhouettes, which have no images."""
    categories: Mapping[str, Any] = field(default_factory=dict)
    """Each class's id in a COCO file."""

    def example(self, entry: Entry, *, channel: ChannelChoice = None, plane: PlaneChoice = None) -> Example:
        """An entry's upright image, with its outlines on it."""
        return self.placed(entry, entry.marks(), channel, plane)

    def placed(
        self, entry: Entry, marks: Marks, channel: ChannelChoice, plane: PlaneChoice, reader: Reader | None = None
    ) -> Example:
        """A `reader` keeps a film open for its next frame."""
        if self.bare:
            return Example(None, marks.outlines)
        choice = Reading(channel, entry.position.plane if entry.position else plane, entry.channel_files)
        with (reader.opened if reader and entry.position else opened)(entry.content, choice, entry.name) as stack:
            header, frame = stack.raster, entry.frame
            image = stack.image(entry.position) if entry.position and header.planes > 1 else stack.only()
        if header.orientation in TURNS and entry.stated == header.series[0].stored and self._drawn_unturned(header):
            marks, frame = marks.upright(header.orientation), header.frame()
        if frame != image.frame:
            raise InputError(
                f"{entry.source}: the masks are {frame[1]}×{frame[0]} pixels, "
                f"but the image {entry.image_path or entry.name} is {image.frame[1]}×{image.frame[0]}"
            )
        return Example(image, marks.outlines, marks.ignore, entry.partial, marks.background)

    def _drawn_unturned(self, header: Raster) -> bool:
        """Tools show photos upright. One that didn't gives itself away by the size it states for a quarter turn."""
        return header.series[0].stored != header.frame() or self._ignores_orientation

    @cached_property
    def _ignores_orientation(self) -> bool:
        votes: Counter[bool] = Counter()
        for entry in self.entries:
            try:
                header = entry.header
            except InputError:
                continue  # it is reported when its own turn comes
            if entry.stated and header.series[0].stored != header.frame():
                votes[entry.stated == header.series[0].stored] += 1
        return votes[True] > votes[False]
