"""Choosing the back end that runs a model."""

import ctypes
import importlib
import platform
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ..core.detections import Floats, Image
from ..core.fit import Fit
from ..core.model_info import METADATA_KEY, ModelInfo
from ..errors import DeviceError, ModelError, SettingError
from .device import Device, Resources
from .model_file import INT8_SUFFIX, ModelFile, describe
from .ultralytics import UltralyticsFile

# name: its module, and the kinds of device it runs on
BACKENDS = {
    "torch": ("torch_cuda", ("cuda",)),
    "openvino": ("openvino_cpu", ("cpu",)),
    "onnxruntime": ("onnx_runtime", ("cuda", "cpu")),
    "tensorrt": ("tensor_rt", ("cuda",)),
}
PRECISIONS = ("auto", "float", "int8")
WARM_UP_WH = (640, 480)


class Backend(Protocol):
    description: str

    def __call__(self, image: Image, fit: Fit) -> Floats:
        """Return the graph's output, which stays valid until the next call."""


def open_model(path: Path) -> ModelFile:
    metadata, shape = describe(path)
    if METADATA_KEY in metadata:
        return ModelFile(path, ModelInfo.from_metadata(metadata, path))
    if metadata.get("author") == "Ultralytics":
        return UltralyticsFile.from_metadata(path, metadata, shape)
    raise ModelError(f"{path} was exported neither by `light-yolo export` nor by Ultralytics")


def start_backend(
    model: ModelFile, resources: Resources, backend: str, precision: str
) -> tuple[Backend, list[str]]:
    """Return the best back end that has run a frame, and why each better one was passed over."""
    if precision not in PRECISIONS:
        raise SettingError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    device, failures = resources.device, []
    for name, kind in _candidates(device, backend, precision):
        try:
            if kind == "cuda":
                _require_gpu(device.index)
            module = importlib.import_module(f".{BACKENDS[name][0]}", __package__)
            start: Callable[[ModelFile, Resources], Backend] = module.start
            graph = _graph_for(model, kind, precision)
            started = start(graph, replace(resources, device=replace(device, kind=kind)))
            started(np.zeros((*WARM_UP_WH[::-1], 3), np.uint8), model.fit(WARM_UP_WH))
        except ModelError:
            raise
        except Exception as error:  # each runtime has its own error types
            failures.append(f"{name} on {kind}: {error}")
        else:
            return started, failures
    raise DeviceError(f"cannot run {model.path.name}: {'; '.join(failures)}")


def _candidates(device: Device, backend: str, precision: str) -> list[tuple[str, str]]:
    if backend == "auto":
        # TensorRT builds engines for minutes, and OpenVINO was seen to be faster on x86 only.
        fast_cpu = ["openvino"] if platform.machine() == "x86_64" else []
        names = ["torch", *fast_cpu, "onnxruntime"]
    elif backend in BACKENDS:
        names = [backend]
    else:
        raise SettingError(f"backend must be auto or one of {', '.join(BACKENDS)}, not {backend!r}")
    kinds = ("cuda", "cpu") if device.kind == "auto" else (device.kind,)
    pairs = [
        (name, kind)
        for kind in kinds
        for name in names
        if kind in BACKENDS[name][1] and (kind, precision) != ("cuda", "int8")
    ]
    if not pairs:
        raise SettingError(f"backend {backend} at precision {precision} cannot use {device.kind}")
    return pairs


def _graph_for(model: ModelFile, kind: str, precision: str) -> ModelFile:
    if model.info.precision == "int8":
        if precision == "float":
            raise ModelError(f"{model.path} is an INT8 graph, but precision is float")
        return model
    path = model.beside(INT8_SUFFIX)
    if kind == "cpu" and precision != "float" and model.info.weights_id and path.exists():
        quantised = open_model(path)
        model.check_companion(path, quantised.info)
        return quantised
    if precision == "int8":
        raise ModelError(f"{path} does not exist: make it with `light-yolo export --int8`")
    return model


def gpu_count() -> int:
    """Ask the driver, which is quicker than importing a GPU runtime to find no GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DeviceError("no NVIDIA driver is installed (libcuda.so.1 is missing)") from error
    count = ctypes.c_int()
    if code := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        raise DeviceError(f"the NVIDIA driver finds no usable GPU (CUDA error {code})")
    return count.value


def _require_gpu(index: int) -> None:
    if index >= (count := gpu_count()):
        raise DeviceError(f"there is no cuda:{index}; the driver sees {count} GPUs")
