"""Where and how a model is to run."""

import re
from dataclasses import dataclass

from ..errors import SettingError


@dataclass(frozen=True)
class Device:
    kind: str  # auto, cpu or cuda
    index: int = 0

    @classmethod
    def parse(cls, name: str) -> "Device":
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
            raise SettingError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
        kind, _, index = name.partition(":")
        return cls(kind, int(index or 0))


@dataclass(frozen=True)
class Resources:
    device: Device
    threads: int = 0  # 0 is every core
    own_graphs: int = 0  # input shapes that get a graph compiled just for them
