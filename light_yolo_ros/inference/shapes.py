"""Keeping what a back end prepared for the input shapes it has met."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

SHAPES_KEPT = 12

Shape = TypeVar("Shape", bound=Hashable)
Prepared = TypeVar("Prepared")


class PerShape(Generic[Shape, Prepared]):
    """A least-recently-used cache that, unlike functools', holds no reference to its owner."""

    def __init__(self) -> None:
        self._prepared: dict[Shape, Prepared] = {}

    def get(self, shape: Shape, prepare: Callable[[Shape], Prepared]) -> Prepared:
        prepared = self._prepared.pop(shape) if shape in self._prepared else prepare(shape)
        self._prepared[shape] = prepared
        if len(self._prepared) > SHAPES_KEPT:
            del self._prepared[next(iter(self._prepared))]
        return prepared
