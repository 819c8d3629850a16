"""OpenVINO on the CPU."""

from typing import Any

import openvino

from ..core.detections import Floats, Image
from ..core.fit import Fit
from .device import Resources
from .model_file import ModelFile
from .shapes import Specialised


class OpenVino:
    def __init__(self, model: ModelFile, resources: Resources) -> None:
        self.description = f"openvino cpu {model.info.precision}"
        self._model, self._core = model, openvino.Core()
        self._graph = self._core.read_model(model.path.read_bytes())
        self._config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": resources.threads,
            "INFERENCE_PRECISION_HINT": "f32",  # some CPUs default to bfloat16, which moves boxes
            "ENABLE_CPU_PINNING": False,  # the robot runs other nodes on these cores
        }
        self._requests: Specialised[tuple[int, ...], Any] = Specialised(resources.own_graphs)

    def __call__(self, image: Image, fit: Fit) -> Floats:
        tensor = self._model.network_input(image, fit)
        request = self._requests.get(tensor.shape, self._compile)
        given = request.get_input_tensor()
        given.shape = tensor.shape
        given.data[:] = tensor
        request.infer(share_outputs=True)
        return request.get_output_tensor(0).data

    def _compile(self, shape: tuple[int, ...] | None) -> Any:
        graph = self._graph.clone()
        if shape:
            graph.reshape(list(shape))
        return self._core.compile_model(graph, "CPU", self._config).create_infer_request()


start = OpenVino
