"""A trained network as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch

from ..core.fit import STRIDE
from ..networks import Deployed, Network, fuse

OPSET = 18
IR_VERSION = 8  # the newest that ONNX Runtime 1.14 reads


def to_onnx(network: Network) -> onnx.ModelProto:
    """The graph takes (1, height, width, 3) BGR bytes, with sides that are multiples of 32."""
    example = torch.zeros((1, 6 * STRIDE, 8 * STRIDE, 3), dtype=torch.uint8)
    sides = {
        axis: STRIDE * torch.export.Dim(name, min=2, max=256) for axis, name in ((1, "h"), (2, "w"))
    }
    with quietly():
        program: Any = torch.onnx.export(
            Deployed(fuse(network)).eval(),
            (example,),
            input_names=["pixels"],
            output_names=["columns"],
            dynamic_shapes=(sides,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    model: onnx.ModelProto = program.model_proto
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    dimensions[1].dim_param, dimensions[2].dim_param = "height", "width"
    # The exporter notes local source paths on each node.
    del model.graph.value_info[:], model.graph.metadata_props[:]
    for item in (
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.initializer,
    ):
        del item.metadata_props[:]
    model.ir_version = IR_VERSION
    return model


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter and the quantiser warn about their own internals."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
