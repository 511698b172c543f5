"""Bounding boxes in normalized image coordinates."""

from typing import NamedTuple

SAME_OBJECT_IOU = 0.4
"""Two boxes with this IoU outline one object. Detectors and change masks disagree about its extent by this much."""
CONTAINED_FRACTION, MAJORITY_FRACTION = 0.8, 0.5


class Box(NamedTuple):
    """A rectangle in normalized coordinates (0 to 1) of the upright frame."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def is_in_picture(self) -> bool:
        """Whether the box has a positive area and lies entirely inside the frame."""
        return 0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1

    def intersection_area(self, other: "Box") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0) * max(height, 0)

    def iou(self, other: "Box") -> float:
        intersection = self.intersection_area(other)
        return intersection and intersection / (self.area + other.area - intersection)

    def fraction_inside(self, other: "Box") -> float:
        """Return the fraction of this box's area that lies inside `other`."""
        intersection = self.intersection_area(other)
        return intersection and intersection / self.area

    def matches(self, other: "Box") -> bool:
        """Return whether both boxes outline the same object."""
        return self.iou(other) >= SAME_OBJECT_IOU

    def is_inside(self, other: "Box") -> bool:
        return self.fraction_inside(other) > CONTAINED_FRACTION

    def is_mostly_inside(self, other: "Box") -> bool:
        return self.fraction_inside(other) > MAJORITY_FRACTION

    def is_nested(self, other: "Box") -> bool:
        """Return whether either box is mostly inside the other."""
        return self.is_mostly_inside(other) or other.is_mostly_inside(self)

    def expand(self, margin: float) -> "Box":
        """Return this box with `margin` (a fraction of the frame) added on each side, clipped to the frame."""
        return Box(
            max(self.left - margin, 0),
            max(self.top - margin, 0),
            min(self.right + margin, 1),
            min(self.bottom + margin, 1),
        )

    def union(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def transform(self, affine: tuple[float, ...]) -> "Box":
        """Return this box with its center mapped from `(x, y)` to `(ax + by + c, dx + ey + f)`."""
        (a, b, c, d, e, f), (x, y) = affine, self.center
        dx, dy = a * x + b * y + c - x, d * x + e * y + f - y
        return Box(*(min(max(side + offset, 0), 1) for side, offset in zip(self, (dx, dy, dx, dy), strict=True)))

    def to_slices(self, width: int, height: int) -> tuple[slice, slice]:
        """Return the row and column slices of this box in an image of that size. They are never empty."""
        left, top = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        right, bottom = max(round(self.right * width), left + 1), max(round(self.bottom * height), top + 1)
        return slice(top, bottom), slice(left, right)


WHOLE_FRAME = Box(0, 0, 1, 1)
