"""What every reader returns: a list of images whose outlines are decoded only when asked for."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example, Outline
from wholeshape.core.masks import Frame, Mask
from wholeshape.formats.images import PlaneChoice, read_image
from wholeshape.formats.limits import Refused, reading
from wholeshape.formats.planes import TURNS, Raster, upright_mask
from wholeshape.formats.raster import open_raster


@dataclass(frozen=True)
class Marks:
    """All that is drawn on one image. `empty` counts the objects left out for covering no pixel."""

    outlines: tuple[Outline, ...] = ()
    ignore: Mask | None = None
    background: Mask | None = None
    empty: int = 0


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

    @cached_property
    def image_path(self) -> Path | None:
        return self.locate()

    @cached_property
    def frame(self) -> Frame:
        """The size of the masks."""
        return self.stated or (None if self.has_image else self.extent) or self.header.frame

    @property
    def has_image(self) -> bool:
        return bool(self.image_path or self.embedded)

    @property
    def content(self) -> Path | bytes:
        """What `read_image` takes."""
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

    def example(self, entry: Entry, *, channel: int | None = None, plane: PlaneChoice = None) -> Example:
        """An entry's upright image, with its outlines on it."""
        return self.placed(entry, entry.marks(), channel, plane)

    def placed(self, entry: Entry, marks: Marks, channel: int | None, plane: PlaneChoice) -> Example:
        if self.bare:
            return Example(None, marks.outlines)
        image = read_image(entry.content, name=entry.name, channel=channel, plane=plane)
        header, frame = entry.header, entry.frame
        if header.orientation in TURNS and entry.stated == header.stored and self._drawn_unturned(header):
            marks, frame = _upright(marks, header.orientation), header.frame
        if frame != image.frame:
            raise InputError(
                f"{entry.source}: the masks are {frame[1]}×{frame[0]} pixels, "
                f"but the image {entry.image_path or entry.name} is {image.frame[1]}×{image.frame[0]}"
            )
        return Example(image, marks.outlines, marks.ignore, entry.partial, marks.background)

    def _drawn_unturned(self, header: Raster) -> bool:
        """Tools show photos upright. One that didn't gives itself away by the size it states for a quarter turn."""
        return header.stored != header.frame or self._ignores_orientation

    @cached_property
    def _ignores_orientation(self) -> bool:
        votes: Counter[bool] = Counter()
        for entry in self.entries:
            try:
                header = entry.header
            except InputError:
                continue  # it is reported when its own turn comes
            if entry.stated and header.stored != header.frame:
                votes[entry.stated == header.stored] += 1
        return votes[True] > votes[False]


def _upright(marks: Marks, orientation: int) -> Marks:
    def turned(mask: Mask | None) -> Mask | None:
        return None if mask is None else upright_mask(mask, orientation)

    outlines = [
        replace(outline, mask=upright_mask(outline.mask, orientation), visible=turned(outline.visible), center=None)
        for outline in marks.outlines
    ]
    return replace(marks, outlines=tuple(outlines), ignore=turned(marks.ignore), background=turned(marks.background))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "s")) else "s")
