"""What the layers stage asks of a shape prior."""

from collections.abc import Sequence
from typing import Protocol

from wholeshape.core.contract import Stored
from wholeshape.priors.calibration import Calibration
from wholeshape.priors.view import Expectation, Match, View


class Prior(Stored, Protocol):
    @property
    def size(self) -> float:
        """The median size of the taught shapes, in pixels."""
        ...

    @property
    def calibration(self) -> Calibration: ...

    def expect(self, views: Sequence[View]) -> list[Expectation]:
        """Where each object goes on. No answer depends on the other views."""
        ...

    def match(self, view: View) -> Match:
        """How well the view fits the taught shapes, which may cost less than completing it."""
        ...
