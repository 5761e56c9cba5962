"""Filters on small grids. They use OpenCV, which RapidOCR installs, so an export needs no more."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from ..pixels import Mask

Cells = tuple[slice, slice]  # rows and columns
_Value = TypeVar("_Value", np.bool_, np.int16)


def largest(values: NDArray[_Value], rows: int, columns: int) -> NDArray[_Value]:
    """For each cell, the largest value in a box around it."""
    found = cv2.dilate(_numbers(values), np.ones((rows, columns), np.uint8))
    return found.view(values.dtype)


def smallest(values: NDArray[_Value], rows: int, columns: int) -> NDArray[_Value]:
    found = cv2.erode(_numbers(values), np.ones((rows, columns), np.uint8))
    return found.view(values.dtype)


def holding(mask: Mask, rows: int, columns: int) -> Mask:
    """The parts of the mask into which a box of this size fits."""
    box = np.ones((rows, columns), np.uint8)
    corners = cv2.erode(_numbers(mask), box, anchor=(0, 0), borderValue=(0,))
    return cv2.dilate(corners, box, anchor=(columns - 1, rows - 1)).view(bool)


def share_nearby(mask: Mask, side: int) -> NDArray[np.float64]:
    counts = cv2.boxFilter(
        _numbers(mask), cv2.CV_32S, (side, side), normalize=False, borderType=cv2.BORDER_REFLECT
    )
    return np.asarray(counts / side**2, np.float64)


def with_neighbours(counts: NDArray[np.int_]) -> NDArray[np.int_]:
    """Each count, plus those that touch it, in any number of dimensions."""
    for _ in range(counts.ndim):
        summed = counts.copy()
        summed[1:] += counts[:-1]
        summed[:-1] += counts[1:]
        counts = np.moveaxis(summed, 0, -1)
    return counts


def patches(mask: Mask, by_corners: bool = False) -> tuple[NDArray[np.int32], list[Cells]]:
    """The connected parts, numbered from 1 in reading order, and the box around each."""
    _, numbers, boxes, _ = cv2.connectedComponentsWithStatsWithAlgorithm(
        _numbers(mask), 8 if by_corners else 4, cv2.CV_32S, cv2.CCL_SAUF
    )
    around = [np.s_[y : y + high, x : x + wide] for x, y, wide, high, _ in boxes[1:].tolist()]
    return np.asarray(numbers, np.int32), around


def _numbers(values: NDArray[_Value]) -> NDArray[np.uint8 | np.int16]:
    return np.ascontiguousarray(values, np.uint8 if values.dtype == bool else np.int16)
