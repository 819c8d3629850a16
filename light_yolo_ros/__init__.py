"""Mango and parcel detection for ROS 2."""

from . import no_telemetry  # noqa: F401
from .core.detections import Detections
from .core.tracking import Tracker
from .errors import LightYoloError
from .inference.detector import Detector

__all__ = ["Detections", "Detector", "LightYoloError", "Tracker"]
