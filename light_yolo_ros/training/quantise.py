"""INT8 quantisation of an exported graph."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization

from ..core.detections import Image

# Matched against weights' names. These layers are cheap, and coarse values in them move boxes.
FLOAT_LAYERS = (
    ".outputs.",
    ".attention.point_",
    ".attention.local_",
    ".attention.same_group",
    ".expand.",
    ".squeeze.",
    ".rows.",
    ".columns.",
)


class _Frames(quantization.CalibrationDataReader):
    def __init__(self, inputs: Sequence[Image]) -> None:
        self._inputs: Iterator[Image] = iter(inputs)

    def get_next(self) -> dict[str, Image] | None:
        pixels = next(self._inputs, None)
        return None if pixels is None else {"pixels": pixels[None]}


def quantise(model: onnx.ModelProto, inputs: Sequence[Image], **kw) -> onnx.ModelProto:
    """Quantise the convolutions, with ranges taken from running `inputs` through the graph."""
    layers = [
        node.name
        for node in model.graph.node
        if node.op_type == "Conv" and not any(part in node.input[1] for part in FLOAT_LAYERS)
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            target,
            _Frames(inputs),
            op_types_to_quantize=["Conv"],
            nodes_to_quantize=layers,
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow on x86 CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            extra_options={
                "OpTypesToExcludeOutputQuantization": ["Conv"],
                "CalibMovingAverage": True,
                **kw,
            },
        )
        return onnx.load(target)
