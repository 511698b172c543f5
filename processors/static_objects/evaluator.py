"""Proposes and scores candidates for one settled region, in a cascade: pixels, then YOLO, then SigLIP."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import cv2

from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from processors.background.model import BackgroundModel
from processors.config import CHANGES, EVIDENCE
from processors.detection.detections import Detection, detect_around, list_rows
from processors.imaging.masks import (
    Mask,
    close_mask,
    compute_bounding_box,
    compute_fill_fraction,
    dilate_mask,
    erode_mask,
    rasterize_boxes,
    resize_to_match,
    threshold_mask,
)
from processors.imaging.photometry import detect_skin
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.perception_models import PerceptionModels
from processors.static_objects.blobs import find_components, propose_blobs
from processors.static_objects.classifier import Candidate, rank_candidates, select_candidates
from processors.static_objects.color_models import back_project, compare_histograms
from processors.static_objects.features import (
    Features,
    ImageEvidence,
    PixelEvidence,
    measure_detections,
    measure_pixels,
)
from processors.static_objects.motion_history import MotionHistory
from processors.static_objects.verifier import CropVerifier
from processors.static_objects.window import ComparisonWindow, choose_window

DUPLICATE_IOU = 0.8
EDGE_MARGIN = 0.006
MAX_CACHED_WINDOWS = 32
MAX_SEARCHES_PER_END = 3
MAX_VERIFIED = 3
"""Candidates of one region."""


@dataclass(frozen=True, eq=False)
class SceneState:
    """What the change detector knows at one frame."""

    frame: DecodedFrame
    background: BackgroundModel
    moving: Mask
    people: Mask
    background_people: Mask
    """Where the background image may show a person."""
    known: Sequence[Detection]
    history: MotionHistory

    @cached_property
    def unexplained(self) -> Mask:
        """Foreground outside people's boxes."""
        return self.background.foreground & (1 - (self.people | self.background_people))


@dataclass(frozen=True, eq=False)
class RegionEvaluation:
    window: ComparisonWindow
    candidates: list[Candidate]
    """Most probable first."""
    detections: tuple[Sequence[Detection], Sequence[Detection]] = ((), ())
    """YOLO's, before and after."""


class RegionEvaluator:
    def __init__(self, models: PerceptionModels) -> None:
        self._detector, self._verifier = models.detector, CropVerifier(models.get_scorer)
        self._background_detections: dict[Box, list[Detection]] = {}

    def invalidate(self, box: Box) -> None:
        """The background image changed in `box`."""
        self._background_detections = {
            k: v for k, v in self._background_detections.items() if not k.intersection_area(box)
        }

    def evaluate(self, scene: SceneState, region: Mask, settled_at: float) -> RegionEvaluation:
        proposer = _CandidateProposer(scene, region, settled_at)
        window = proposer.window
        before, after = ImageEvidence(scene.background_people, scene.known), ImageEvidence(scene.people, ())
        candidates = rank_candidates(proposer.propose(before, after))
        is_small = compute_bounding_box(region).area < CHANGES.large_area / 2
        if is_small and all(candidate.probability < CHANGES.negligible_probability for candidate in candidates):
            return RegionEvaluation(window, candidates)
        detections = (
            self._detect_in_background(scene, window.box),
            list_rows(detect_around(self._detector, scene.frame.image, window.box)),
        )
        before, after = (
            replace(before, detections=[*detections[0], *scene.known]),
            replace(after, detections=detections[1]),
        )
        candidates = rank_candidates(proposer.propose(before, after))
        if all(
            candidate.probability < CHANGES.decisive_probability for candidate in candidates
        ) and self._search_other_ends(scene, proposer):
            candidates = rank_candidates(proposer.propose(before, after))
        candidates = rank_candidates(self._verify(scene, candidates))
        selected = select_candidates(candidates)
        if selected and selected[0].probability >= CHANGES.accept_probability:
            self._verifier.refund()
        return RegionEvaluation(
            window, [self._complete(scene, proposer, c) if c in selected else c for c in candidates], detections
        )

    def _search_other_ends(self, scene: SceneState, proposer: "_CandidateProposer") -> bool:
        """Add OWL-ViT's objects where the colors of a half-seen move recur, since blobs merge them with the hand."""
        for is_arrival, window in {
            (key, choose_window(box, scene.frame.size)): None for key, box in proposer.locate_other_ends()
        }:
            image = scene.frame.image if is_arrival else scene.background.image
            proposer.object_boxes[is_arrival] += self._verifier.list_objects(image, window, scene.frame.time)
        return any(proposer.object_boxes.values())

    def _complete(self, scene: SceneState, proposer: "_CandidateProposer", candidate: Candidate) -> Candidate:
        """Grow an accepted blob to its whole object. Parts that resemble the background fragment an object."""
        features = candidate.features
        if (
            candidate.probability < CHANGES.accept_probability
            or features["detected"] > 0.3
            or features["spill"] < EVIDENCE.fragment_spill
        ):
            return candidate
        image = scene.frame.image if candidate.is_arrival else scene.background.image
        people = scene.people if candidate.is_arrival else scene.background_people
        window = choose_window(candidate.box, scene.frame.size)
        for box in self._verifier.list_objects(image, window, scene.frame.time):
            is_enclosing = candidate.box.is_mostly_inside(box) and box.area < EVIDENCE.max_growth * candidate.box.area
            is_changed = compute_fill_fraction(scene.background.foreground, box) > EVIDENCE.min_changed_fraction
            adds_person = compute_fill_fraction(people, box) > features["in_person"] + EVIDENCE.max_added_person
            if is_enclosing and is_changed and not adds_person and (pixels := proposer.measure_pixels(box)):
                return replace(candidate, box=box, pixels=pixels)
        return candidate

    def _verify(self, scene: SceneState, ranked: Sequence[Candidate]) -> Iterator[Candidate]:
        """The best distinct candidates, verified unless they are decisive or negligible already."""
        selected: list[Candidate] = []
        verified_count = 0
        for candidate in ranked:
            overlapping = [item for item in selected if item.box.is_nested(candidate.box)]
            if any(
                item.is_arrival == candidate.is_arrival
                and (item.probability >= CHANGES.accept_probability or item.box.matches(candidate.box))
                for item in overlapping
            ):
                continue
            if CHANGES.negligible_probability <= candidate.probability < CHANGES.decisive_probability:
                if verified_count == MAX_VERIFIED or any(
                    candidate.probability >= CHANGES.decisive_probability for candidate in overlapping
                ):
                    continue
                verified_count += 1
                candidate = self._verifier.verify(
                    candidate, scene.background.image, scene.frame.image, scene.frame.time
                )
            selected.append(candidate)
            yield candidate

    def _detect_in_background(self, scene: SceneState, box: Box) -> list[Detection]:
        if box not in self._background_detections:
            if len(self._background_detections) >= MAX_CACHED_WINDOWS:
                del self._background_detections[next(iter(self._background_detections))]
            self._background_detections[box] = list_rows(detect_around(self._detector, scene.background.image, box))
        return self._background_detections[box]


class _CandidateProposer:
    """The candidates of one region: its blobs in both directions, and the detected objects in theirs."""

    def __init__(self, scene: SceneState, region: Mask, settled_at: float) -> None:
        self._scene, self._region, self._settled_at = scene, region, settled_at
        box = choose_window(compute_bounding_box(region), scene.frame.size)
        self.window = window = ComparisonWindow.crop(box, scene.background, scene.frame, scene.moving)
        selections = [
            1 - (threshold_mask(scene.history.person_colors.score_pixels(image), 0.5) | detect_skin(image))
            for image, people in zip(window.images, (scene.background_people, scene.people), strict=True)
            if (people & region).any()
        ]
        self._other_ends = {
            key: scene.history.list_open_ends(scene.frame.time, is_arrival=not key) for key in (False, True)
        }
        selections += [
            back_project(end.histogram, window.images[key]) for key, ends in self._other_ends.items() for end in ends
        ]
        local_region = resize_to_match(crop_image(dilate_mask(region, 1), box), window.after, cv2.INTER_NEAREST)
        self._blobs = list(propose_blobs(window, local_region, selections))
        self.object_boxes: dict[bool, list[Box]] = {False: [], True: []}
        """OWL-ViT's, for removals and for arrivals."""
        self.measure_pixels = cache(partial(measure_pixels, window, scene.history.person_colors))

    def propose(self, before: ImageEvidence, after: ImageEvidence) -> Iterator[Candidate]:
        for is_arrival, present, absent in ((True, after, before), (False, before, after)):
            detected = [detection.box for detection in present.detections if detection.label not in MOVERS | FURNITURE]
            seen: list[Box] = []
            for box in filter(self._is_plausible, detected + self.object_boxes[is_arrival] + self._blobs):
                if all(box.iou(other) < DUPLICATE_IOU for other in seen) and (pixels := self.measure_pixels(box)):
                    seen.append(box)
                    features = pixels.get_features(is_arrival=is_arrival) | measure_detections(box, present, absent)
                    features["below_person"] = compute_fill_fraction(
                        present.people, box.transform((1, 0, 0, 0, 1, -EVIDENCE.leg_reach))
                    ) * (1 - features["in_person"])
                    features["proposed"] = float(box in self.object_boxes[is_arrival])
                    features["same_texture"] *= 1 - features["detected"]
                    features["on_person"] = features["in_person"] * features["person_color"]
                    features["behind_person"] = (features["in_person_other"] * features["person_color_other"]) ** 2
                    features |= self._measure_context(box)
                    is_free = (
                        (1 - features["in_person"]) * (1 - features["in_person_other"]) * (1 - features["cut_off"])
                    )
                    features["isolated"] = (
                        is_free * (1 - features["surface_spill"]) * features["outline"] * features["surface"]
                    )
                    features["skin"] *= max(features["in_person"], features["motion"], features["cut_off"])
                    features["other_end"] = features["surface"] * self._match_other_end(
                        box, pixels, is_arrival=is_arrival
                    )
                    yield Candidate(box, is_arrival, pixels, features)

    def locate_other_ends(self) -> Iterator[tuple[bool, Box]]:
        """For the latest open ends of each direction, the largest part of the region with its colors and size."""
        for is_arrival, image in ((False, self._scene.background.small), (True, self._scene.frame.small)):
            for end in self._other_ends[is_arrival][-2:]:
                similar = close_mask(back_project(end.histogram, image) & self._region, 2)
                blob = next(find_components(dilate_mask(erode_mask(similar, 1), 1)), None)
                if (
                    end.search_count < MAX_SEARCHES_PER_END
                    and blob is not None
                    and (box := compute_bounding_box(blob)).area > end.box.area / 6
                    and not box.matches(end.box)
                ):
                    end.search_count += 1
                    yield is_arrival, box

    def _match_other_end(self, box: Box, pixels: PixelEvidence, *, is_arrival: bool) -> float:
        """From 0 to 1, the similarity in color and size to a recent change in the opposite direction."""
        if not (ends := [end for end in self._other_ends[is_arrival] if not end.box.matches(box)]):
            return 0
        histogram = pixels.compute_histogram(is_arrival=is_arrival)
        return max(
            compare_histograms(end.histogram, histogram) ** 2
            * min(2 * min(box.area, end.box.area) / max(box.area, end.box.area), 1)
            for end in ends
        )

    def _is_plausible(self, box: Box) -> bool:
        """Whether `box` is at rest, overlaps the region, and has the size of an object."""
        short_side, long_side = self._get_sides(box)
        minimum = max(CHANGES.min_object_side, CHANGES.min_object_side_px / max(self._scene.frame.size))
        return (
            long_side >= minimum
            and short_side >= minimum / 3
            and box.area <= CHANGES.max_object_area
            and box.is_inside(self.window.box)
            and compute_fill_fraction(self._region, box) > 0
            and compute_fill_fraction(self._scene.moving, box) <= CHANGES.max_moving_fraction
        )

    def _measure_context(self, box: Box) -> Features:
        scene, (short_side, long_side) = self._scene, self._get_sides(box)
        side = math.sqrt(short_side * long_side)
        elsewhere = scene.unexplained & (1 - rasterize_boxes([box.expand(0.02)], self._region))
        return {
            "small": max(1 - side / (4 * CHANGES.min_object_side), 0),
            "low_resolution": max(1 - side * max(scene.frame.size) / (3 * CHANGES.min_object_side_px), 0),
            "thin": 1 - short_side / long_side,
            "cut_off": float(min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE_MARGIN),
            "coverage": cv2.countNonZero(crop_image(self._region, box.expand(0.005))) / cv2.countNonZero(self._region),
            "disturbed": math.sqrt(compute_fill_fraction(elsewhere, box.expand(EVIDENCE.neighborhood))),
            "attended": float(scene.history.is_attended(box, self._settled_at)),
            "restless": scene.history.get_restlessness(box),
            "volatile": scene.history.get_volatility(box),
            "residue": scene.history.get_residue(box, scene.frame.time),
        }

    def _get_sides(self, box: Box) -> list[float]:
        """The shorter and longer side of `box`, as fractions of the frame's longer side."""
        width, height = self._scene.frame.size
        return sorted([box.width * width / max(width, height), box.height * height / max(width, height)])
