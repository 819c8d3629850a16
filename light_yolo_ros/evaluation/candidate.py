"""One model's, or the robot's, results as they build up frame by frame."""

import dataclasses
import heapq
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.detections import Detections, Image
from ..core.drawing import draw_errors
from ..data.frames import Frame
from .bootstrap import intervals
from .inputs import Packed, stamp_of
from .metrics import SIZES, Matches, Tally

# The boxes, and the milliseconds they took; or None for a frame that the robot skipped.
Answer = tuple[Detections, float] | None


@dataclass(order=True)
class Mistakes:
    count: int
    earliness: int
    name: str = field(compare=False)
    missed: int = field(compare=False)
    picture: Image = field(compare=False)


class Candidate:
    def __init__(
        self,
        name: str,
        answer: Callable[[Frame, Image], Answer],
        threshold: float,
        about: dict[str, Any],
    ) -> None:
        self.name, self.threshold, self._answer, self._about = name, threshold, answer, about
        self.tally, self.skipped = Tally(), 0
        self.positions, self.counts, self.latencies_ms = array("d"), array("I"), array("f")
        self.worst: list[Mistakes] = []
        self.worst_kept = 0
        self.by_stamp: Packed | None = None

    def add(self, frame: Frame, image: Image, truth: Detections | None, position: float) -> None:
        if (answer := self._answer(frame, image)) is None:
            self.skipped += 1
            return
        found, latency_ms = answer
        working = found[: int((found.scores >= self.threshold).sum())]
        self.positions.append(position)
        self.counts.append(len(working))
        self.latencies_ms.append(latency_ms)
        if self.by_stamp is not None:
            self.by_stamp[stamp_of(frame)] = working
        if truth is not None:
            objects = self.tally.add(truth, found)[: len(working)]
            if self.worst_kept:
                self._remember(frame, image, truth, working, objects)

    def summary(self, class_names: Sequence[str], blocks: int) -> dict[str, Any]:
        """Scores are None without ground truth."""
        median, p99 = np.percentile(self.latencies_ms, (50, 99)).tolist()
        result = {
            "name": self.name,
            **self._about,
            "frames": self.tally.frames or len(self.counts),
            "frames_processed": len(self.counts),
            "frames_skipped": self.skipped,
            "threshold": self.threshold,
            "detections": sum(self.counts),
            "latency_ms": {"median": median, "p99": p99},
            **dict.fromkeys(("ap", "ap50", "precision", "recall", "f1")),
        }
        if not self.tally.frames:
            return result

        def figures(matches: Matches) -> dict[str, Any]:
            spread = intervals(matches, self.tally.frames, blocks, self.threshold)
            return {**dataclasses.asdict(matches.scores(self.threshold)), "intervals": spread}

        matches = self.tally.matches()
        overall = figures(matches)

        def groups(field: str, names: Sequence[str]) -> dict[str, Any]:
            parts = {name: matches.where(field, index) for index, name in enumerate(names)}
            # A part that holds every row, such as the only class, needs no second bootstrap.
            return {
                name: overall if len(part) == len(matches) else figures(part)
                for name, part in parts.items()
                if len(part.truths)
            }

        return {
            **result,
            **overall,
            "by_class": groups("class_id", class_names),
            "by_size": groups("size", SIZES),
        }

    def _remember(
        self, frame: Frame, image: Image, truth: Detections, found: Detections, objects: Any
    ) -> None:
        missed = np.delete(truth.xyxy, objects[objects >= 0], axis=0)
        count = len(missed) + int((objects < 0).sum())
        is_full = len(self.worst) == self.worst_kept
        if count > (self.worst[0].count if is_full else 0):
            picture = draw_errors(image, found.xyxy[objects >= 0], missed, found.xyxy[objects < 0])
            entry = Mistakes(count, -self.tally.frames, frame.name, len(missed), picture)
            (heapq.heapreplace if is_full else heapq.heappush)(self.worst, entry)
