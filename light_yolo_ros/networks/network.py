"""What every network has around its body: exposure normalisation and the anchor-free head."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

# In grey levels. Keeps the noise of a blank frame from being stretched into texture.
CONTRAST_FLOOR = 2.0
NORMALISED_LIMIT = 6.0
PRIOR_LOGIT = -6.0
MAX_LOG_DISTANCE = 6.0

# For each stride: the map that boxes come from, and the one that scores come from.
Features = list[tuple[Tensor, Tensor]]


class Predictions(NamedTuple):
    """One column per anchor point, in network pixels."""

    xyxy: Tensor  # (batch, 4, anchors)
    logits: Tensor  # (batch, classes, anchors)
    anchor_xy: Tensor  # (2, anchors)


def normalise(pixels: Tensor) -> Tensor:
    """Turn (batch, height, width, 3) pixels into NCHW floats of zero mean and unit contrast."""
    sample = pixels[:, 4::8, 4::8].float().flatten(1)
    mean = sample.mean(1, keepdim=True)
    gain = 1 / ((sample - mean).square().mean(1, keepdim=True).sqrt() + CONTRAST_FLOOR)
    scaled = pixels.float() * gain[..., None, None] - (mean * gain)[..., None, None]
    return scaled.clamp(-NORMALISED_LIMIT, NORMALISED_LIMIT).permute(0, 3, 1, 2)


class Output(nn.Module):
    """The last layer of one level. It stays in floating point when the rest is quantised."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.box, self.score = nn.Conv2d(width, 4, 1), nn.Conv2d(width, classes, 1)
        for conv, bias in ((self.box, 0.5), (self.score, PRIOR_LOGIT)):
            nn.init.normal_(conv.weight, std=0.01)
            nn.init.constant_(cast(Tensor, conv.bias), bias)

    def forward(self, box_map: Tensor, score_map: Tensor) -> Tensor:
        return torch.cat((self.box(box_map), self.score(score_map)), 1)


class Network(nn.Module):
    """Takes BGR pixels whose sides are multiples of 32. Subclasses give `features`."""

    def __init__(self, classes: int, head_width: int, strides: Sequence[int]) -> None:
        super().__init__()
        self.strides = tuple(strides)
        self.outputs = nn.ModuleList(Output(head_width, classes) for _ in strides)

    def features(self, x: Tensor) -> Features:
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Predictions:
        features = self.features(normalise(pixels).to(next(self.parameters()).dtype))
        levels = []
        for output, maps, stride in zip(self.outputs, features, self.strides, strict=True):
            # Each cell holds the log distances from its centre to the four sides, in strides.
            raw = output(*maps)
            height, width = raw.shape[2:]
            xs = torch.arange(width, device=raw.device).expand(height, width)
            ys = torch.arange(height, device=raw.device)[:, None].expand(height, width)
            anchor_xy = (torch.stack((xs, ys)).flatten(1).float() + 0.5) * stride
            columns = raw.float().flatten(2)
            reach = columns[:, :4].clamp(max=MAX_LOG_DISTANCE).exp() * stride
            xyxy = torch.cat((anchor_xy - reach[:, :2], anchor_xy + reach[:, 2:]), 1)
            levels.append((xyxy, columns[:, 4:], anchor_xy))
        return Predictions(*(torch.cat(part, -1) for part in zip(*levels, strict=True)))


class Deployed(nn.Module):
    """The graph that a model file holds: pixels in, (batch, 4 + classes, anchors) out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        predictions = self.network(pixels)
        return torch.cat((predictions.xyxy, predictions.logits.sigmoid()), 1)
