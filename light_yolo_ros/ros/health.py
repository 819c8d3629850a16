"""What a camera's stream reports on /diagnostics and, when something is wrong, in the log."""

import statistics
import time

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..core.message_fields import IMAGE_TYPES
from .qos import FollowingSubscription

SILENCE_SECONDS = 3.0
REPEAT_SECONDS = 10.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._window_start = self._last_frame = time.monotonic()
        self._latencies: list[float] = []
        self._received = self._rejected = 0
        self._fault = ""
        self._logged_at: dict[str, float] = {}

    def received(self) -> None:
        self._last_frame = time.monotonic()
        self._received += 1

    def published(self) -> None:
        self._latencies.append(time.monotonic() - self._last_frame)

    def rejected(self, cause: str) -> None:
        self._rejected += 1
        self._fault = f"frame skipped: {cause}"
        self._warn("rejected", self._fault)

    def status(
        self, images: FollowingSubscription, backend: str, depth: str, is_depth_faulty: bool
    ) -> DiagnosticStatus:
        """Report on the time since the last report."""
        now = time.monotonic()
        level, message = (
            DiagnosticStatus.OK,
            "detecting" if self._received else "waiting for a frame",
        )
        if self._fault:
            level = DiagnosticStatus.WARN if self._latencies else DiagnosticStatus.ERROR
            message = self._fault
        elif now - self._last_frame > SILENCE_SECONDS:
            level, message = DiagnosticStatus.WARN, self._explain_silence(images)
            self._warn("silence", message)
        elif is_depth_faulty:
            level, message = DiagnosticStatus.WARN, depth
            self._warn("depth", message)
        seconds = now - self._window_start
        values = {
            "input_hz": f"{self._received / seconds:.1f}",
            "output_hz": f"{len(self._latencies) / seconds:.1f}",
            "latency_ms": f"{statistics.median(self._latencies or [0]) * 1e3:.2f}",
            "frames_rejected": str(self._rejected),
            "backend": backend,
            "depth": depth,
        }
        self._window_start, self._latencies, self._received, self._fault = now, [], 0, ""
        return DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name()}: {images.topic}",
            message=message,
            hardware_id=images.topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _explain_silence(self, images: FollowingSubscription) -> str:
        if any(publisher.topic_type == images.type_name for publisher in images.publishers):
            return images.silence()
        seen = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if types[0] in IMAGE_TYPES
            and self._node.count_publishers(topic)
            and not topic.endswith("/debug_image")
        ]
        return f"{images.silence()}; image topics: {', '.join(seen) or 'none'}"

    def _warn(self, kind: str, message: str) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(kind, -REPEAT_SECONDS) >= REPEAT_SECONDS:
            self._logged_at[kind] = now
            self._node.get_logger().warning(message)
