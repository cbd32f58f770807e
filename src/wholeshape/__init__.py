"""Find, outline, complete and order overlapping objects, taught from a few outlines.

>>> model = wholeshape.fit("examples/")
>>> for thing in model.segment("field.jpg"):  # front to back
...     thing.whole, thing.visible, thing.hidden, thing.score
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wholeshape.analysis.measures import table
    from wholeshape.analysis.tracks import track
    from wholeshape.batch.results import summary, write_report
    from wholeshape.clicker import Clicker
    from wholeshape.core.errors import InputError
    from wholeshape.core.examples import Example, Outline
    from wholeshape.core.image import Image
    from wholeshape.core.masks import Mask
    from wholeshape.core.scene import Scene, Thing
    from wholeshape.demonstration.run import demo
    from wholeshape.evaluating import evaluate
    from wholeshape.fitting import fit
    from wholeshape.formats.images import frames
    from wholeshape.model import Model, load

__all__ = [
    "Clicker",
    "Example",
    "Image",
    "InputError",
    "Mask",
    "Model",
    "Outline",
    "Scene",
    "Thing",
    "demo",
    "evaluate",
    "fit",
    "frames",
    "load",
    "summary",
    "table",
    "track",
    "write_report",
]

# Each name is imported when it is first used, so that `wholeshape --help` loads nothing heavy.
_HOMES = {
    "Clicker": "clicker",
    "Example": "core.examples",
    "Image": "core.image",
    "InputError": "core.errors",
    "Mask": "core.masks",
    "Model": "model",
    "Outline": "core.examples",
    "Scene": "core.scene",
    "Thing": "core.scene",
    "demo": "demonstration.run",
    "evaluate": "evaluating",
    "fit": "fitting",
    "frames": "formats.images",
    "load": "model",
    "summary": "batch.results",
    "table": "analysis.measures",
    "track": "analysis.tracks",
    "write_report": "batch.results",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
