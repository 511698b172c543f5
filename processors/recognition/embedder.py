"""Appearance descriptors that are robust to rotation, translation and illumination."""

from collections.abc import Callable, Iterable

import numpy as np

from memory.geometry import Box
from memory.observations import AppearanceDescriptor
from processors.media.images import crop_image, from_jpeg, limit_longest_side, to_jpeg
from processors.media.packets import Image
from processors.model_cache import ModelCache
from processors.recognition.arrays import Mask, Vectors
from processors.recognition.descriptors import Appearance, extract_features
from processors.recognition.dino import Dino
from processors.recognition.pretraining import CACHE_KEY, PretrainedFeatures, load_pretrained
from processors.recognition.segmentation import apply_mask, segment_box
from processors.recognition.whitening import split_features

CROP_PX = 160
"""The maximum longer side of the crop that is stored for display."""
CROP_MARGIN = 0.25
"""The margin of that crop, as a fraction of the object's longer side."""
MIN_CROP_SIDE = 0.047
"""Of the frame's longer side: 60 px at 720p."""


class Embedder:
    """Its models are loaded on first use. Thread-safe. `allow_reduced` is passed to `load_pretrained`.

    `resolve_axes` receives the model cache's whitening axes, and returns those of the descriptors to be compared with.
    """

    def __init__(
        self,
        models: ModelCache,
        *,
        allow_reduced: bool = False,
        resolve_axes: Callable[[bytes], bytes] = lambda cached_axes: cached_axes,
    ) -> None:
        self._models, self._allow_reduced, self._resolve_axes = models, allow_reduced, resolve_axes
        self.dino = Dino(models)
        self._pretrained: PretrainedFeatures | None = None
        self._is_warm = False

    @property
    def pretrained(self) -> PretrainedFeatures:
        return self.prepare()

    def is_pretrained(self) -> bool:
        """Whether the full parameters are in the model cache."""
        return self._models.contains(CACHE_KEY)

    def prepare(self) -> PretrainedFeatures:
        """Download and build what is needed, if that has not been done."""
        if self._pretrained is None:
            # Concurrent calls have the same result. A lock could deadlock with the transaction in `resolve_axes`.
            cached = load_pretrained(self._models, allow_reduced=self._allow_reduced)
            self._pretrained = cached.rotate_to_axes(self._resolve_axes(cached.whitening.encode_axes()))
        return self._pretrained

    def warm_up(self) -> None:
        """Load and compile the models, so that the first descriptor is not delayed."""
        if not self._is_warm:
            self.compute_descriptor(np.zeros((32, 32, 3), np.uint8), Box(0, 0, 1, 1), None)
            self._is_warm = True

    def compute_descriptor(self, image: Image, box: Box, mask: Mask | None) -> AppearanceDescriptor:
        """The descriptor of the object in `box`. `mask` marks its pixels within the box, if they are known."""
        [row] = self.compute_feature_rows([(crop_image(image, box), mask)])
        return AppearanceDescriptor(*split_features(row), _encode_crop(image, box))

    def extract_cutout(self, descriptor: AppearanceDescriptor) -> Image:
        """Segment the object from the descriptor's stored crop."""
        crop = from_jpeg(descriptor.crop)
        margin = 0.8 * CROP_MARGIN / (1 + 2 * CROP_MARGIN) * max(crop.shape)
        margin_y, margin_x = (min(margin / side, 0.4) for side in crop.shape[:2])
        return apply_mask(crop, segment_box(crop, Box(margin_x, margin_y, 1 - margin_x, 1 - margin_y), self.dino))

    def compute_feature_rows(self, appearances: Iterable[Appearance]) -> Vectors:
        """One whitened row for each appearance: the embedding, then the color histogram."""
        return self.pretrained.whitening.apply(
            np.stack([extract_features(self.dino, *appearance) for appearance in appearances])
        )


def _encode_crop(image: Image, box: Box) -> bytes:
    """A tiny object's crop is enlarged: its box often lacks faint, thin parts, such as the blade of a key."""
    height, width = image.shape[:2]
    sides = box.width * width, box.height * height
    x, y = (max(CROP_MARGIN * max(sides), (MIN_CROP_SIDE * max(width, height) - side) / 2) for side in sides)
    window = Box(box.left - x / width, box.top - y / height, box.right + x / width, box.bottom + y / height).expand(0)
    return to_jpeg(limit_longest_side(crop_image(image, window), CROP_PX))
