"""PyTorch on CUDA: FP16, resizing on the GPU, and the network replayed as a CUDA graph."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.detections import Floats, Image, Size
from ..core.fit import Fit
from ..errors import DeviceError
from ..networks import Deployed, fuse, load_weights
from .device import Resources
from .model_file import WEIGHTS_SUFFIX, ModelFile


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    pixels: Tensor
    output: Tensor  # in pinned host memory


class _ConvReLU(nn.Module):
    """Convolution, bias and ReLU as one cuDNN kernel: at batch 1 the kernel count sets the time."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv: Any = conv

    def forward(self, x: Tensor) -> Tensor:
        c = self.conv
        return torch.cudnn_convolution_relu(
            x, c.weight, c.bias, c.stride, c.padding, c.dilation, c.groups
        )


def _merge_relus(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Sequential) and [type(m) for m in child] == [nn.Conv2d, nn.ReLU]:
            setattr(module, name, _ConvReLU(child[0]))  # type: ignore[arg-type]
        else:
            _merge_relus(child)


class TorchCuda:
    def __init__(self, model: ModelFile, resources: Resources) -> None:
        index = resources.device.index
        weights = model.beside(WEIGHTS_SUFFIX)
        if not model.info.weights_id or not weights.exists():
            raise DeviceError(f"it needs {weights.name} from `light-yolo export`")
        if not torch.cuda.is_available():
            raise DeviceError(f"torch {torch.__version__} cannot use CUDA: install a CUDA build")
        network, info = load_weights(weights)
        model.check_companion(weights, info)
        self._device = torch.device("cuda", index)
        self._stream = torch.cuda.Stream(self._device)
        self._network = Deployed(fuse(network))
        _merge_relus(self._network)
        self._network.to(self._device, torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._captured: dict[Size, _Captured] = {}  # few: one side is fixed, the other in strides
        self._staging = torch.empty(0, dtype=torch.uint8)
        self.description = f"torch cuda:{index} float16 ({torch.cuda.get_device_name(index)})"

    @torch.no_grad()
    def __call__(self, image: Image, fit: Fit) -> Floats:
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            if fit.input_wh not in self._captured:
                self._captured[fit.input_wh] = self._capture(fit.input_wh)
            if len(self._staging) < image.size:
                self._staging = torch.empty(image.size, dtype=torch.uint8, pin_memory=True)
            captured, staging = (
                self._captured[fit.input_wh],
                self._staging[: image.size].view(image.shape),
            )
            np.copyto(staging.numpy(), image)
            pixels = staging.to(self._device, non_blocking=True)[None]
            if fit.source_wh != fit.input_wh:
                planes = pixels.permute(0, 3, 1, 2).float()
                planes = functional.interpolate(planes, fit.input_wh[::-1], mode="bilinear")
                pixels = planes.round_().permute(0, 2, 3, 1)
            captured.pixels.copy_(pixels)
            captured.graph.replay()
            self._stream.synchronize()
        output: Floats = captured.output.numpy()
        return output

    def _capture(self, input_wh: Size) -> _Captured:
        pixels = torch.zeros((1, *input_wh[::-1], 3), dtype=torch.uint8, device=self._device)
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            output = self._network(pixels).cpu().pin_memory()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                output.copy_(self._network(pixels), non_blocking=True)
        return _Captured(graph, pixels, output)


start = TorchCuda
