"""A camera, the detector node and a subscriber, as three processes."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from sensor_msgs.msg import Image as ImageMessage
from vision_msgs.msg import Detection2DArray

from ..core.detections import Image
from ..core.message_fields import decode_image, stamp_ns
from .client import ANSWER_SECONDS, START_SECONDS
from .qos import RESULTS
from .session import private_session


def run_demo(
    source: str, parameters: Mapping[str, object], frames: int, show: Callable[[str], None]
) -> Image:
    """Show a line for each of `frames` messages, and return the debug image with the most boxes."""
    counts: dict[int, int] = {}
    best: list[Any] = []

    def on_detections(message: Any) -> None:
        if len(counts) < frames:
            counts[stamp_ns(message)] = len(message.detections)
            show(_summary(len(counts), message))

    def on_picture(message: Any) -> None:
        best[:] = [max([*best, message], key=lambda each: counts.get(stamp_ns(each), -1))]

    with private_session("demo") as session:
        session.node.create_subscription(Detection2DArray, "detections", on_detections, RESULTS)
        session.node.create_subscription(ImageMessage, "debug_image", on_picture, 2)
        session.start_detector(parameters)
        session.start("the camera", "light_yolo_ros", ["replay", source, "--loop"])
        session.require(lambda: counts, START_SECONDS, "the first detections")
        session.require(
            lambda: len(counts) >= frames and best, ANSWER_SECONDS + frames, "detections"
        )
    return decode_image(best[0])


def _summary(number: int, message: Any) -> str:
    delay_ms = (time.time_ns() - stamp_ns(message)) / 1e6
    line = f"frame {number:3}: {len(message.detections):2} detections"
    if 0 <= delay_ms < 60_000:  # a bag's stamps are from another day
        line += f" in {delay_ms:3.0f} ms"
    if message.detections:
        box, best = message.detections[0].bbox, message.detections[0].results[0].hypothesis
        x, y = box.center.position.x, box.center.position.y
        line += f"; best: {best.class_id} {best.score:.2f} at ({x:.0f}, {y:.0f})"
        line += f", {box.size_x:.0f}x{box.size_y:.0f} px"
    return line
