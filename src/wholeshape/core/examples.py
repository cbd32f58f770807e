"""What a user teaches from."""

from dataclasses import dataclass, replace

from wholeshape.core.errors import InputError
from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Frame, Mask

DEFAULT_LABEL = "object"


@dataclass(frozen=True)
class Outline:
    """One object as an annotation gives it.

    `whole` is True if its source says that `mask` includes the hidden parts, False if it says that it is only what
    shows, and None if it is silent. `visible` is what shows, where the source gives that beside a whole mask.
    `order` is 1 for the front. The last three fields are for outlines that are another run's results.
    """

    mask: Mask
    label: str = DEFAULT_LABEL
    whole: bool | None = None
    visible: Mask | None = None
    order: int | None = None
    score: float = 1.0
    center: tuple[float, float] | None = None
    area_interval: tuple[float, float] | None = None

    @property
    def seen(self) -> Mask:
        """What shows, as far as the annotation says."""
        return self.mask if self.visible is None else self.visible


@dataclass(frozen=True)
class Example:
    """An image and its outlines. Bare silhouettes have no image, and a negative has no outlines.

    Pixels in `ignore` are neither object nor background. If `partial`, so is every pixel outside the outlines,
    except those in `background`, which the user has marked as holding no object.
    """

    image: Image | None
    outlines: tuple[Outline, ...]
    ignore: Mask | None = None
    partial: bool = False
    background: Mask | None = None

    def __post_init__(self) -> None:
        if self.image is None and not self.outlines:
            raise InputError("an example needs an image or an outline")
        masks = [mask for outline in self.outlines for mask in (outline.mask, outline.visible)]
        for mask in [*masks, self.ignore, self.background]:
            if mask is not None and mask.frame != self.frame:
                raise InputError(
                    f"{self.image.name if self.image else 'silhouettes'}: a mask is {mask.frame[1]}×{mask.frame[0]} "
                    f"pixels, but its image is {self.frame[1]}×{self.frame[0]}"
                )

    @property
    def frame(self) -> Frame:
        return self.image.frame if self.image else self.outlines[0].mask.frame

    def cropped(self, box: Box, image: Image) -> Example:
        """On an image that shows this box of its own. The objects that the box cuts then touch the image's edge."""

        def moved(mask: Mask | None) -> Mask | None:
            return None if mask is None else mask.moved(-box.top, -box.left, box.shape)

        outlines = (
            replace(o, mask=o.mask.moved(-box.top, -box.left, box.shape), visible=moved(o.visible))
            for o in self.outlines
        )
        kept = tuple(outline for outline in outlines if outline.seen)
        return Example(image, kept, moved(self.ignore), self.partial, moved(self.background))

    def without_bar(self) -> Example:
        if not (self.image and self.image.bar):
            return self
        image = self.image.without_bar()
        return self.cropped(Box.of(image.frame), image)

    @property
    def shows_objects(self) -> bool:
        """Neither a bare silhouette nor a negative."""
        return self.image is not None and bool(self.outlines)

    @property
    def unknown(self) -> Mask:
        """The pixels that must teach neither object nor background."""
        blank = Mask.blank(self.frame)
        unmarked = Mask.full(self.frame) - (self.background or blank) if self.partial else blank
        return (unmarked | (self.ignore or blank)) - Mask.union([o.mask for o in self.outlines], self.frame)
