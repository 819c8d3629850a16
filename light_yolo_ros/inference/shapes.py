"""Keeping what a back end has prepared for the input shapes it has met."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Shape = TypeVar("Shape", bound=Hashable)
Prepared = TypeVar("Prepared")


class Specialised(Generic[Shape, Prepared]):
    """The first `limit` shapes each get a graph of their own, which is slow to make and quick to
    run. Later shapes share one general graph, prepared for the shape None."""

    def __init__(self, limit: int) -> None:
        self._limit, self._prepared = limit, dict[Shape | None, Prepared]()

    def get(self, shape: Shape, prepare: Callable[[Shape | None], Prepared]) -> Prepared:
        key = shape if shape in self._prepared or len(self._prepared) < self._limit else None
        if key not in self._prepared:
            self._prepared[key] = prepare(key)
        return self._prepared[key]
