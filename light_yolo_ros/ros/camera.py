"""Publishing frames as a camera would."""

import time
from collections.abc import Iterable

from sensor_msgs.msg import Image

from ..data.sources import Frame
from .messages import header_at, image_message
from .session import Session

FRAME_ID = "camera_optical_frame"
SETTLE_SECONDS = 0.5


def play(session: Session, frames: Iterable[Frame], topic: str, rate: float) -> None:
    """Start once something subscribes, so that the first frames are not lost."""
    publisher = session.node.create_publisher(Image, topic, 5)
    if not session.wait(publisher.get_subscription_count, 3.0):
        session.node.get_logger().info(f"waiting for a subscriber to {publisher.topic_name}")
        session.wait(publisher.get_subscription_count, float("inf"))
    due = time.monotonic() + SETTLE_SECONDS
    for frame in frames:
        image = frame.read()
        session.sleep(due - time.monotonic())
        due = max(due + 1 / rate, time.monotonic())
        publisher.publish(image_message(image, header_at(time.time_ns(), FRAME_ID)))
    session.sleep(SETTLE_SECONDS)
