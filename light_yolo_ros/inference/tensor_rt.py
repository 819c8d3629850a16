"""TensorRT, through ONNX Runtime."""

import hashlib
import os
from pathlib import Path

from .device import Resources
from .model_file import ModelFile
from .onnx_runtime import OnnxRuntime, cuda_provider


def start(model: ModelFile, resources: Resources) -> OnnxRuntime:
    device = resources.device
    # ONNX Runtime names an engine after the graph's shape alone, so new weights need a new folder.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    engines = cache / "light_yolo_ros" / hashlib.sha256(model.path.read_bytes()).hexdigest()[:16]
    engines.mkdir(parents=True, exist_ok=True)
    options = {
        "device_id": device.index,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engines),
    }
    providers = [("TensorrtExecutionProvider", options), cuda_provider(device)]
    return OnnxRuntime(model, providers, resources, f"tensorrt cuda:{device.index} float")
