"""The fast network: only layers that INT8 CPU kernels run at full speed."""

from torch import Tensor, nn

from .blocks import Conv, RepConv, upsample
from .network import Features, Network

STEM_WIDTH = 16
STAGES = ((32, 2), (64, 2), (96, 3))  # width and depth at strides 8, 16 and 32
HEAD_WIDTH = 32


def _plain(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return RepConv(inputs, outputs, stride, nn.ReLU)


class FastNet(Network):
    """A chain of 3x3 ReLU convolutions, a top-down neck and one stride-8 head."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes, HEAD_WIDTH, strides=[8])
        w8, w16, w32 = (width for width, _ in STAGES)
        self.stem = Conv(3, STEM_WIDTH, 4, 4, activation=nn.ReLU)
        self.stages = nn.ModuleList(
            nn.Sequential(_plain(inputs, width, 2), *(_plain(width, width) for _ in range(depth)))
            for inputs, (width, depth) in zip((STEM_WIDTH, w8, w16), STAGES, strict=True)
        )
        self.reduce32 = Conv(w32, w16, activation=nn.ReLU)
        self.merge16 = _plain(w16, w16)
        self.reduce16 = Conv(w16, w8, activation=nn.ReLU)
        self.head = nn.Sequential(_plain(w8, HEAD_WIDTH), _plain(HEAD_WIDTH, HEAD_WIDTH))

    def features(self, x: Tensor) -> Features:
        c8 = self.stages[0](self.stem(x))
        c16 = self.stages[1](c8)
        c32 = self.stages[2](c16)
        p16 = self.merge16(c16 + upsample(self.reduce32(c32)))
        p8 = self.head(c8 + upsample(self.reduce16(p16)))
        return [(p8, p8)]
