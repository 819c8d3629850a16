"""Convolution blocks that every network shares, and their fusing for inference."""

import copy
from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

Activation = Callable[[], nn.Module]
ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Fusable(nn.Module):
    """A block that has a cheaper form, with the same outputs, once training is over."""

    def fused(self) -> nn.Module:
        raise NotImplementedError


def fuse(module: ModuleT) -> ModuleT:
    """Return a copy for inference, with batch norms and parallel branches folded away."""

    def replace(block: nn.Module) -> nn.Module:
        if isinstance(block, Fusable):
            return block.fused()
        for name, child in block.named_children():
            setattr(block, name, replace(child))
        return block

    with torch.no_grad():
        return cast(ModuleT, replace(copy.deepcopy(module).eval()).eval())


class Conv(Fusable):
    """Convolution, batch norm and activation: the papers' CBS block."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        activation: Activation = nn.SiLU,
    ) -> None:
        super().__init__()
        padding = (kernel - stride + 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(x)))

    def folded(self) -> nn.Conv2d:
        return fuse_conv_bn_eval(self.conv, self.norm)

    def fused(self) -> nn.Module:
        return nn.Sequential(self.folded(), self.activation)


class RepConv(Fusable):
    """Parallel 3x3, 1x1 and identity branches in training; one 3x3 convolution once fused."""

    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, activation: Activation = nn.SiLU
    ) -> None:
        super().__init__()
        self.wide = Conv(inputs, outputs, 3, stride, activation=nn.Identity)
        self.point = Conv(inputs, outputs, 1, stride, activation=nn.Identity)
        keeps_shape = inputs == outputs and stride == 1
        self.identity = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03) if keeps_shape else None
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        total = self.wide(x) + self.point(x)
        return self.activation(total if self.identity is None else total + self.identity(x))

    def fused(self) -> nn.Module:
        merged, centres = self.wide.folded(), [self.point.folded()]
        if self.identity is not None:
            unit = copy.deepcopy(self.point.conv)
            nn.init.dirac_(unit.weight)
            centres.append(fuse_conv_bn_eval(unit, self.identity))
        for centre in centres:
            merged.weight += functional.pad(centre.weight, (1, 1, 1, 1))
            cast(Tensor, merged.bias).add_(cast(Tensor, centre.bias))
        return nn.Sequential(merged, self.activation)


class SPPF(nn.Module):
    """Three chained 5x5 poolings, stacked: a wide view at little cost."""

    def __init__(self, inputs: int, outputs: int, activation: Activation = nn.SiLU) -> None:
        super().__init__()
        self.reduce = Conv(inputs, inputs // 2, activation=activation)
        self.merge = Conv(inputs * 2, outputs, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        scales = [self.reduce(x)]
        for _ in range(3):
            scales.append(functional.max_pool2d(scales[-1], 5, 1, 2))
        return self.merge(stack(*scales))


def stack(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1)


def upsample(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")
