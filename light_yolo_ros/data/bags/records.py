"""A bag's topics and undecoded messages, however they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Topic:
    name: str
    type_name: str
    definition: str = field(default="", compare=False)  # SQLite bags from Humble have none
    is_ros1: bool = False
    qos: Sequence[Any] = field(default=(), compare=False)


class Record(NamedTuple):
    topic: Topic
    recorded_ns: int
    data: bytes
