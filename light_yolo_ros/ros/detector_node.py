"""The detector's lifecycle, and its parameters as they change."""

from typing import Any, cast

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo

from ..errors import LightYoloError
from ..inference.detector import Detector
from .messages import label_info
from .parameters import LOADING, THRESHOLDS, Settings, declare
from .qos import LATCHED, RESULTS
from .stream import Stream

FOLLOW_SECONDS = 0.1
REPORT_SECONDS = 1.0
COMMON_FRAMES_WH = ((640, 480), (1280, 720))


class DetectorNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("detector", **options)
        self.settings = declare(self)
        self._detector: Detector | None = None
        self._stream: Stream | None = None
        self._is_active = self._is_mirroring = False
        self._idle_reason = "not configured"
        self._mirrored: dict[str, float] = {}
        self._labels = self.create_publisher(LabelInfo, "label_info", LATCHED)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", RESULTS)
        self.add_on_set_parameters_callback(self._on_parameters)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may never advance
        self.create_timer(FOLLOW_SECONDS, self._keep_up, clock=steady)
        self.create_timer(REPORT_SECONDS, self._report, clock=steady)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        try:
            self._adopt(self._load(self.settings), self.settings)
        except Exception as error:  # rclpy would swallow it
            self._idle_reason = f"cannot configure: {error}"
            self.get_logger().error(self._idle_reason)
            return TransitionCallbackReturn.FAILURE
        self._stream = Stream(self, lambda: cast(Detector, self._detector))
        self._idle_reason = "not active"
        self._mirror_thresholds()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        cast(Stream, self._stream).start(self.settings.image_transport)
        self._is_active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        cast(Stream, self._stream).stop()
        self._is_active = False
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        if self._stream is not None:
            self._stream.close()
        self._stream = self._detector = None
        self._is_active, self._idle_reason = False, "not configured"
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _load(self, settings: Settings) -> Detector:
        detector = Detector(**{name: getattr(settings, name) for name in LOADING})
        detector.warm_up(*COMMON_FRAMES_WH)
        self.get_logger().info(f"{settings.model} runs on {detector.backend}")
        for reason in detector.passed_over:
            self.get_logger().info(f"not using {reason}")
        return detector

    def _adopt(self, detector: Detector, settings: Settings) -> None:
        for name in THRESHOLDS:
            chosen = getattr(settings, name)
            setattr(detector, name, getattr(detector.info, name) if chosen is None else chosen)
        detector.tile_size = settings.tile_size
        self._detector = detector
        self._labels.publish(
            label_info(detector.class_names, detector.score_threshold, self._now())
        )

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if self._is_mirroring:
            return SetParametersResult(successful=True)
        old = self.settings
        try:
            new = old.changed(parameters)
            if self._detector is not None:
                # The same path may hold a new file, so naming the model always loads it.
                reloads = any(p.name in LOADING for p in parameters)
                self._adopt(self._load(new) if reloads else self._detector, new)
        except (LightYoloError, OSError) as error:
            self.get_logger().error(f"parameter refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = new
        if self._is_active and new.image_transport != old.image_transport:
            cast(Stream, self._stream).start(new.image_transport)
        return SetParametersResult(successful=True)

    def _mirror_thresholds(self) -> None:
        """Show the model's thresholds as the values of the parameters that nobody has set."""
        unset = [name for name in THRESHOLDS if getattr(self.settings, name) is None]
        values = {name: float(getattr(self._detector, name)) for name in unset}
        if values != self._mirrored:
            self._mirrored, self._is_mirroring = values, True
            self.set_parameters([Parameter(name, value=value) for name, value in values.items()])
            self._is_mirroring = False

    def _keep_up(self) -> None:
        if self._stream is not None:
            self._stream.follow_publishers()
            self._mirror_thresholds()

    def _report(self) -> None:
        status = self._stream.status() if self._stream is not None else None
        status = status or DiagnosticStatus(
            level=DiagnosticStatus.WARN,
            name=self.get_fully_qualified_name(),
            message=self._idle_reason,
        )
        self._diagnostics.publish(DiagnosticArray(header=self._now(), status=[status]))

    def _now(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())
