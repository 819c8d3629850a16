"""The `device` setting."""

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
