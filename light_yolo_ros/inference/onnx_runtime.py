"""ONNX Runtime, on the CPU or on CUDA."""

from typing import Any

import onnxruntime

from ..core.detections import Floats, Image, Size
from ..core.fit import Fit
from ..errors import DeviceError
from .device import Device, Resources
from .model_file import ModelFile
from .shapes import Specialised

Provider = tuple[str, dict[str, Any]]


class OnnxRuntime:
    def __init__(
        self, model: ModelFile, providers: list[Provider], resources: Resources, label: str
    ) -> None:
        if providers[0][0] not in onnxruntime.get_available_providers():
            raise DeviceError(f"this onnxruntime lacks {providers[0][0]}: install onnxruntime-gpu")
        self.description = label
        self._model, self._providers, self._threads = model, providers, resources.threads
        self._graph = model.path.read_bytes()
        self._sessions: Specialised[Size, Any] = Specialised(resources.own_graphs)

    def __call__(self, image: Image, fit: Fit) -> Floats:
        session = self._sessions.get(fit.input_wh, self._session)
        feed = {session.get_inputs()[0].name: self._model.network_input(image, fit)}
        output: Floats = session.run(None, feed)[0]
        return output

    def _session(self, input_wh: Size | None) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between frames
        for name, length in zip(("width", "height"), input_wh or (), strict=False):
            options.add_free_dimension_override_by_name(name, length)
        session = onnxruntime.InferenceSession(self._graph, options, self._providers)
        session.disable_fallback()
        wanted = self._providers[0][0]
        if session.get_providers()[0] != wanted:  # it has moved to the CPU, with only a warning
            raise DeviceError(f"{wanted} did not start: check the CUDA and cuDNN libraries")
        return session


def cuda_provider(device: Device) -> Provider:
    if hasattr(onnxruntime, "preload_dlls"):  # finds CUDA libraries that pip installed
        onnxruntime.preload_dlls()
    return "CUDAExecutionProvider", {"device_id": device.index}


def start(model: ModelFile, resources: Resources) -> OnnxRuntime:
    device = resources.device
    if device.kind == "cuda":
        label = f"onnxruntime cuda:{device.index} {model.info.precision}"
        return OnnxRuntime(model, [cuda_provider(device)], resources, label)
    label = f"onnxruntime cpu {model.info.precision}"
    return OnnxRuntime(model, [("CPUExecutionProvider", {})], resources, label)
