"""Passing every frame to every candidate."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from ..core.detections import size_wh
from ..errors import DataError
from .candidate import Candidate
from .inputs import Classes, Inputs, stamp_of

# A bag's neighbouring frames are alike, so it has fewer independent parts than a set of photos.
BAG_BLOCKS, SET_BLOCKS = 20, 100

logger = logging.getLogger(__name__)


def evaluate(
    inputs: Inputs, candidates: Sequence[Candidate], classes: Classes, by_stamp: bool
) -> dict[str, Any]:
    """The first candidate's figures stand at the top level, and everyone's under `results`."""
    counts = Counter(dict.fromkeys(("read", "unlabelled", "unreadable", "repeated"), 0))
    problems: list[str] = []
    seen: set[int] = set()
    start_ns = None
    frames = tqdm(
        inputs.source.frames, total=inputs.source.count, unit="frame", disable=None, leave=False
    )
    for index, frame in enumerate(frames):
        counts["read"] += 1
        try:
            image = frame.read()
        except DataError as error:
            counts["unreadable"] += 1
            problems = problems or [str(error)]
            continue
        if by_stamp:
            if stamp_of(frame) in seen:
                counts["repeated"] += 1
                continue
            seen.add(stamp_of(frame))
        labels = inputs.truth_for(frame)
        truth = labels(size_wh(image)) if labels else None
        counts["unlabelled"] += truth is None
        start_ns = frame.recorded_ns if start_ns is None else start_ns
        position = (
            index if frame.recorded_ns is None else (frame.recorded_ns - (start_ns or 0)) / 1e9
        )
        for candidate in candidates:
            candidate.add(frame, image, truth, position)

    if problems:
        problems = [f"{counts['unreadable']} frames cannot be read; the first: {problems[0]}"]
        logger.warning("%s", problems[0])
    _check(inputs, candidates, counts, problems)
    scored = counts["read"] - counts["unreadable"] - counts["repeated"] - counts["unlabelled"]
    blocks = SET_BLOCKS if start_ns is None else BAG_BLOCKS
    results = [candidate.summary(classes.names, blocks) for candidate in candidates]
    return {
        **results[0],
        **{f"frames_{name}": count for name, count in counts.items()},
        "labels_without_frame": max(inputs.labelled - scored, 0),
        "damage": [*inputs.source.damage, *problems],
        "notes": inputs.notes,
        "timeline_unit": "frame" if start_ns is None else "seconds",
        "results": results,
    }


def _check(
    inputs: Inputs, candidates: Sequence[Candidate], counts: Counter[str], problems: list[str]
) -> None:
    if counts["unreadable"] == counts["read"]:
        raise DataError(problems[0] if problems else "there are no frames")
    if counts["repeated"] > counts["read"] / 2:
        raise DataError("most images repeat an earlier header stamp, so frames cannot be matched")
    for candidate in candidates:
        if not candidate.counts:
            raise DataError(f"no message of {candidate.name} has the header stamp of an image")
        if inputs.labelled and not candidate.tally.frames:
            raise DataError(
                f"none of the {inputs.labelled} labelled stamps was seen by {candidate.name}"
            )
