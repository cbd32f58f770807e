"""Gorelick and Basri's finder."""

from wholeshape.finders.explanation import Explanation

__all__ = ["Explanation"]
