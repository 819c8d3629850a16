"""OpenVINO on the CPU."""

from typing import Any

import openvino

from ..core.detections import Floats, Image
from ..core.fit import Fit
from .device import Device
from .model_file import ModelFile
from .shapes import PerShape


class OpenVino:
    def __init__(self, model: ModelFile, threads: int) -> None:
        self.description = f"openvino cpu {model.info.precision}"
        self._model, self._core = model, openvino.Core()
        self._graph = self._core.read_model(model.path.read_bytes())
        self._config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",  # some CPUs default to bfloat16, which moves boxes
            "ENABLE_CPU_PINNING": False,  # the robot runs other nodes on these cores
        }
        self._requests: PerShape[tuple[int, ...], Any] = PerShape()

    def __call__(self, image: Image, fit: Fit) -> Floats:
        tensor = self._model.network_input(image, fit)
        request, given, output = self._requests.get(tensor.shape, self._compile)
        given[:] = tensor
        request.infer(share_outputs=True)
        result: Floats = output
        return result

    def _compile(self, shape: tuple[int, ...]) -> Any:
        graph = self._graph.clone()
        graph.reshape(list(shape))
        request = self._core.compile_model(graph, "CPU", self._config).create_infer_request()
        return request, request.get_input_tensor().data, request.get_output_tensor(0).data


def start(model: ModelFile, device: Device, threads: int) -> OpenVino:
    return OpenVino(model, threads)
