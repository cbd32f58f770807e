"""A taught model, and the three ways into its one pipeline."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from wholeshape.core.contract import ACCEPTED, Finder, Part, State
from wholeshape.core.errors import InputError
from wholeshape.core.examples import Example
from wholeshape.core.scene import Scene, expected_mistakes
from wholeshape.core.training import Traits
from wholeshape.depth.segmentation import find_layers
from wholeshape.finders.shape.finder import ShapeFinder
from wholeshape.formats import model_file
from wholeshape.formats.atomic import atomic
from wholeshape.formats.images import ImageLike, PathLike, Reading, as_image
from wholeshape.interop import as_outlines
from wholeshape.layers.arrange import arrange
from wholeshape.layers.ownership import settle
from wholeshape.pictures.notebook import NotebookScene
from wholeshape.presets import Preset, restore_stages
from wholeshape.teaching.report import Report

if TYPE_CHECKING:
    from wholeshape.finders.shape.finder import Explanation
    from wholeshape.priors.contract import Prior


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` learned. Each method takes an image as a path, an array or an `Image`."""

    preset: Preset
    traits: Traits
    finder: Finder
    prior: Prior
    report: Report
    reading: Reading = Reading()  # noqa: RUF009 - it is frozen
    """As chosen for teaching. Image files are read the same way, unless another choice is made."""

    def segment(self, image: ImageLike, min_score: float = ACCEPTED) -> Scene:
        """Find the objects in a photo or micrograph, complete them and order them."""
        if not 0 <= min_score <= 1:
            raise InputError(f"min_score: expected a number from 0 to 1, not {min_score}")
        given = as_image(image, self.reading)
        image = given.without_bar()
        found = self.finder.search(image, self.traits)
        parts = settle(found.proposals, self.traits.see_through)
        # Every likely object hides others, whatever the threshold. Doubtful ones change nothing, and can be spared.
        scene = arrange([p for p in parts if p.score >= min(min_score, ACCEPTED)], image, self.prior, self.traits)
        doubt = expected_mistakes(part.score for part in parts)
        return NotebookScene.of(replace(scene[scene.scores >= min_score], doubt=doubt, novelty=found.novelty).on(given))

    def layers(self, image: ImageLike, near: Literal["bright", "dark"] | None = None) -> Scene:
        """The same for a depth or flat-shaded image. `near` defaults to bright for 8 bits, and to dark otherwise."""
        image = as_image(image, self.reading)
        return NotebookScene.of(find_layers(image.without_bar(), self.prior, self.traits, near).on(image))

    def complete(self, image: ImageLike, masks: Any) -> Scene:
        """Complete and order visible masks from elsewhere: arrays, a label image, `Mask`s or `Outline`s."""
        image = as_image(image, self.reading)
        given = Example(image, tuple(as_outlines(masks, image.frame))).without_bar()
        parts = [Part(o.seen, o.score, o.label, o.center) for o in given.outlines]
        return NotebookScene.of(arrange(parts, image.without_bar(), self.prior, self.traits).on(image))

    def explain(self, image: ImageLike) -> Explanation:
        """The intermediate maps of Gorelick and Basri's method."""
        if not isinstance(self.finder, ShapeFinder):
            raise InputError("explain draws the first paper's stages, so it needs a model taught with the paper preset")
        return self.finder.explain(as_image(image, self.reading).without_bar().rgb())

    def save(self, path: PathLike) -> None:
        data = self.to_bytes()
        with atomic(Path(path)) as file:
            file.write(data)

    def to_bytes(self) -> bytes:
        return model_file.dumps(
            {
                "preset": self.preset,
                "traits": asdict(self.traits),
                "report": self.report.lines,
                "reading": {name: getattr(self.reading, name) for name in ("channel", "plane", "channel_files")},
                "finder": self.finder.state(),
                "prior": self.prior.state(),
            }
        )

    @classmethod
    def from_bytes(
        cls, data: bytes, weights: PathLike | None = None, device: str | None = None, name: str = "model"
    ) -> Model:
        state = model_file.loads(data, name)
        stored: State = {k: tuple(v) if isinstance(v, list) else v for k, v in state["traits"].items()}
        traits = Traits(**stored)
        finder, prior = restore_stages(state, weights, device)
        return cls(
            state["preset"],
            traits,
            finder,
            prior,
            Report(tuple(map(tuple, state["report"]))),
            Reading(**state["reading"]),
        )

    @cached_property
    def fingerprint(self) -> str:
        """The same for two models exactly when their files are the same."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def __repr__(self) -> str:
        return f"Model({self.preset} preset)\n{self.report}"


def load(path: PathLike, weights: PathLike | None = None, device: str | None = None) -> Model:
    """Open a model file. `weights` is a folder of pretrained weights, and `device` a torch device name."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return Model.from_bytes(data, weights, device, name=str(path))
