import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import assert_matches, detections

from light_yolo_ros.core.tiles import detect_tiled, windows


def white_patches(image):
    _, _, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(image[..., 0]))
    return detections([(x, y, x + w, y + h) for x, y, w, h, _ in stats[1:]])


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(128, 1000))
def test_tiles_cover_the_frame_and_are_all_one_size(width, height, side):
    covered, tiles = np.zeros((height, width), bool), windows((width, height), side)
    for left, top, right, bottom in tiles:
        covered[top:bottom, left:right] = True
    assert covered.all()
    assert {(r - x, b - y) for x, y, r, b in tiles} == {(min(side, width), min(side, height))}


@given(st.integers(0, 10_000), st.integers(6, 180))
def test_each_object_is_found_once_wherever_the_seams_fall(seed, largest):
    rng, image, truth = np.random.default_rng(seed), np.zeros((600, 1000, 3), np.uint8), []
    for corner in np.ndindex(5, 3):
        size = rng.integers(5, largest + 1, 2)
        left, top = np.multiply(corner, 200) + rng.integers(0, 198 - size)
        image[top : top + size[1], left : left + size[0]] = 255
        truth.append((left, top, left + size[0], top + size[1]))
    assert_matches(detect_tiled(image, 256, white_patches), detections(truth), 0.9)
