"""The reader's filters, against scipy's."""

import numpy as np
import pytest
from scipy import ndimage

from loop.kit.vision import masks


@pytest.mark.parametrize("shape", [(90, 160), (45, 80), (1, 7), (7, 1), (3, 2), (1, 1)])
@pytest.mark.parametrize("density", [0, 0.1, 0.55, 0.9, 1])
def test_each_filter_gives_what_scipys_does(shape, density):
    random = np.random.default_rng(1)
    mask = (random.random(shape[::-1]) < density).T
    grid = random.integers(0, 256, (*shape, 3), np.int16)
    same = np.testing.assert_array_equal
    for box in (2, 2), (1, 3), (7, 1), (9, 9):
        same(masks.largest(mask, *box), ndimage.maximum_filter(mask, box), strict=True)
        same(masks.smallest(mask, *box), ndimage.minimum_filter(mask, box), strict=True)
        same(masks.largest(grid, *box), ndimage.maximum_filter(grid, (*box, 1)), strict=True)
        same(masks.smallest(grid, *box), ndimage.minimum_filter(grid, (*box, 1)), strict=True)
        same(masks.holding(mask, *box), ndimage.binary_opening(mask, np.ones(box)), strict=True)
    assert np.allclose(masks.share_nearby(mask, 21), ndimage.uniform_filter(1.0 * mask, 21))
    counts = grid.astype(int)
    summed = ndimage.convolve(counts, np.ones((3, 3, 3)), mode="constant")
    same(masks.with_neighbours(counts), summed)
    for structure in None, np.ones((3, 3)):
        numbers, boxes = masks.patches(mask, by_corners=structure is not None)
        same(numbers, ndimage.label(mask, structure)[0])
        assert boxes == ndimage.find_objects(numbers)
