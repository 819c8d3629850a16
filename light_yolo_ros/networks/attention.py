"""Efficient Multi-scale Attention (Ouyang et al., 2023), as Light-YOLO uses it."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .blocks import Fusable

GROUP_WIDTH = 8


class _Kernels(NamedTuple):
    """One group's weights, repeated for every group."""

    point_weight: Tensor
    point_bias: Tensor
    local_weight: Tensor
    local_bias: Tensor
    norm_weight: Tensor
    norm_bias: Tensor
    local_share: Tensor
    same_group: Tensor


def _attend(x: Tensor, k: _Kernels) -> Tensor:
    row_gate, column_gate = (
        functional.conv2d(x.mean(axis, keepdim=True), k.point_weight, k.point_bias).sigmoid()
        for axis in (3, 2)
    )
    gated = functional.instance_norm(
        x * row_gate * column_gate, weight=k.norm_weight, bias=k.norm_bias
    )
    local = functional.conv2d(x, k.local_weight, k.local_bias, padding=1)
    local_means = local.mean((2, 3)).unflatten(1, (-1, GROUP_WIDTH))
    gated_share = local_means.softmax(2).flatten(1)[..., None, None].to(x.dtype)
    mixed = torch.addcmul(local * k.local_share.to(x.dtype), gated, gated_share)
    return x * functional.conv2d(mixed, k.same_group).sigmoid()


class EMA(Fusable):
    """Every group of eight channels gates itself, with weights that all groups share.

    The published form moves the groups into the batch axis, which costs a runtime two layout
    changes. This one computes the same function with block-diagonal kernels.
    """

    same_group: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.groups = channels // GROUP_WIDTH
        self.point = nn.Conv2d(GROUP_WIDTH, GROUP_WIDTH, 1)
        self.local = nn.Conv2d(GROUP_WIDTH, GROUP_WIDTH, 3, padding=1)
        self.norm = nn.GroupNorm(GROUP_WIDTH, GROUP_WIDTH)
        group = torch.arange(channels) // GROUP_WIDTH
        same_group = (group[:, None] == group).float()[..., None, None]
        self.register_buffer("same_group", same_group, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return _attend(x, self._kernels())

    def fused(self) -> nn.Module:
        return _FusedEMA(self._kernels())

    def _kernels(self) -> _Kernels:
        groups = self.groups
        return _Kernels(
            self.point.weight.repeat(groups, groups, 1, 1) * self.same_group,
            cast(Tensor, self.point.bias).repeat(groups),
            self.local.weight.repeat(groups, groups, 1, 1) * self.same_group,
            cast(Tensor, self.local.bias).repeat(groups),
            self.norm.weight.repeat(groups),
            self.norm.bias.repeat(groups),
            # Each branch is weighted by the softmax of the other's mean. A normed map's mean
            # is its bias, whatever the image.
            self.norm.bias.softmax(0).repeat(groups)[:, None, None],
            self.same_group,
        )


class _FusedEMA(nn.Module):
    def __init__(self, kernels: _Kernels) -> None:
        super().__init__()
        for name, tensor in kernels._asdict().items():
            self.register_buffer(name, tensor)

    def forward(self, x: Tensor) -> Tensor:
        return _attend(x, _Kernels(*self.buffers()))
