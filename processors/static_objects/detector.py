"""Static change detection: finds foreground that has settled, has it evaluated, and updates the background."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from memory.geometry import WHOLE_FRAME, Box
from memory.labels import FURNITURE, MOVERS, UNNAMED
from memory.observations import ObjectDetection, SceneChange, StaticChange
from processors.background.layers import Layer, LayerStack
from processors.background.model import BackgroundModel
from processors.background.motion_gate import MotionGate
from processors.config import BACKGROUND, CHANGES, EVIDENCE, TRACKING
from processors.detection.detections import Detection
from processors.imaging.masks import (
    Mask,
    close_mask,
    compute_bounding_box,
    compute_fill_fraction,
    dilate_mask,
    erode_mask,
    estimate_quantile,
    rasterize_boxes,
    resize_to_match,
    threshold_mask,
    to_parent_box,
)
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.perception_models import PerceptionModels
from processors.static_objects.blobs import find_components
from processors.static_objects.classifier import Candidate, select_candidates
from processors.static_objects.color_models import back_project, compute_histogram
from processors.static_objects.evaluator import RegionEvaluation, RegionEvaluator, SceneState
from processors.static_objects.features import PixelEvidence, measure_pixels
from processors.static_objects.motion_history import MotionHistory, ReportedChange
from processors.static_objects.window import ComparisonWindow, choose_window

MAX_REGIONS_PER_FRAME = 6
"""The remaining regions wait for the next frame, which bounds the latency of one."""


@dataclass(frozen=True, slots=True)
class Decision:
    """One scored candidate, for inspection."""

    time: float
    candidate: Candidate
    is_reported: bool


class StaticObjectDetector:
    def __init__(self, models: PerceptionModels, background: BackgroundModel, people: list[Box]) -> None:
        self._models, self.background, self.layers = models, background, LayerStack()
        self.background_people = rasterize_boxes((box.expand(0.01) for box in people), background.foreground)
        """Where the background image may show a person rather than the scene."""
        self.occluded = rasterize_boxes([], background.foreground)
        """Where the background image shows a non-object, such as a blanket, in front of the scene."""
        self.decisions: list[Decision] = []
        """Those of the latest frame."""
        self.absorbed_at = 0.0
        """When a region that was evaluated, and explained by no change, last joined the background."""
        self._evaluator, self._history = RegionEvaluator(models), MotionHistory(background.foreground)
        self._evaluated_at = np.zeros(background.foreground.shape)
        self._decided_at = np.zeros(background.foreground.shape)
        self._decided_at_person = rasterize_boxes([], background.foreground)
        self._changed_at = np.full(background.foreground.shape, background.refreshed_at)
        self._previous_foreground = background.foreground

    def detect(
        self, frame: DecodedFrame, gate: MotionGate, people: list[Box], known_objects: Sequence[Detection]
    ) -> SceneChange | None:
        """The objects that arrived or were removed. `known_objects` are believed to be in the background."""
        foreground = self.background.foreground
        self._history.update(frame, gate, foreground, people)
        np.copyto(self._changed_at, frame.time, where=foreground & self._previous_foreground == 0)
        self._previous_foreground, self.decisions = foreground, []
        moving = threshold_mask(gate.moved_at, frame.time - CHANGES.settle_s)
        bodies = rasterize_boxes((person.expand(0.01) for person in people), foreground)
        settled = foreground & (1 - dilate_mask(moving, 1))
        if (
            len(people) > TRACKING.crowd_track_count
        ):  # In a crowd, what lies in people's boxes waits until they have passed.
            settled &= 1 - bodies
        scene = SceneState(frame, self.background, moving, bodies, self.background_people, known_objects, self._history)
        changes = (
            self._process_settled(scene, gate, settled) if cv2.countNonZero(settled) >= BACKGROUND.min_pixels else []
        )
        changes += self._verify_layers(scene, gate)
        if self.background_people.any():
            self.background_people &= dilate_mask(self.background.foreground, 4) | bodies
        if not changes:
            return None
        placed = tuple(change for candidate, change in changes if candidate and candidate.is_arrival)
        taken = tuple(change for candidate, change in changes if not (candidate and candidate.is_arrival))
        return SceneChange(frame.time, taken, placed, frame.thumbnail)

    def replace_background(self, background: BackgroundModel, affine: tuple[float, ...]) -> None:
        """Continue with a background that was registered to a shifted camera by `affine`."""
        self.background = background
        self.layers.shift(affine)
        self._evaluator.invalidate(WHOLE_FRAME)

    def _process_settled(
        self, scene: SceneState, gate: MotionGate, settled: Mask
    ) -> list[tuple[Candidate | None, StaticChange]]:
        time, last_change = scene.frame.time, np.maximum(gate.moved_at, self._changed_at)
        is_stale = threshold_mask(last_change, self._decided_at) | (self._decided_at_person & (1 - scene.people))
        unsettled = dilate_mask(self.background.foreground & (1 - settled), 1)
        changes: list[tuple[Candidate | None, StaticChange]] = []
        absorbable, evaluation_count = np.zeros_like(settled), 0
        for component in find_components(close_mask(settled & (1 - gate.exclusion_mask), 2)):
            if not (pixels := (component & settled).view(bool)).any():
                continue
            age = time - estimate_quantile(last_change[pixels], 0.7)
            if age >= CHANGES.settle_s and self._is_ignorable(scene, gate, component, time - age):
                absorbable |= component
            elif (region := _select_stale(component, settled, is_stale)) is None:
                if self._is_absorbable(scene, component, age):
                    absorbable, self.absorbed_at = absorbable | component, time
            elif evaluation_count < MAX_REGIONS_PER_FRAME and _has_free_border(region, unsettled):
                settled_at = estimate_quantile(last_change[(region & settled).view(bool)], 0.6)
                if self._is_due(scene, region, settled_at):
                    evaluation_count += 1
                    changes += self._process_region(scene, region, settled_at)
        if absorbable.any() and (absorbable := dilate_mask(absorbable, 2) & (1 - scene.people)).any():
            self._absorb(scene.frame, absorbable)
            self.background_people &= 1 - absorbable
        return changes

    def _verify_layers(self, scene: SceneState, gate: MotionGate) -> list[tuple[Candidate | None, StaticChange]]:
        """Check the objects that a motion has just passed over. A thin one can leave without any foreground."""
        settled_at = scene.frame.time - CHANGES.settle_s
        boxes = [
            layer.box
            for layer in self.layers
            if gate.get_moved_fraction(layer.box, settled_at - CHANGES.retry_s) > 0.5
            and gate.get_moved_fraction(layer.box, settled_at) <= CHANGES.max_moving_fraction
        ]
        return [
            (None, change)
            for box in boxes
            for layer in self.layers.find_removed(box, scene.frame.image, self.background.foreground)
            for change in self._remove_layer(scene, layer, settled_at)
        ]

    def _is_due(self, scene: SceneState, region: Mask, settled_at: float) -> bool:
        is_at_person = cv2.countNonZero(region & scene.people) > cv2.countNonZero(region) / 2
        settle_s = CHANGES.settle_at_person_s if is_at_person else CHANGES.settle_s
        # Leaves and curtains pause often, so the wait grows with a region's restlessness.
        settle_s += CHANGES.absorb_s * self._history.get_restlessness(compute_bounding_box(region)) ** 2
        evaluated_at: float = estimate_quantile(self._evaluated_at[region.view(bool)], 0.3)
        return scene.frame.time >= max(settled_at + settle_s, evaluated_at + CHANGES.retry_s)

    def _is_ignorable(self, scene: SceneState, gate: MotionGate, component: Mask, settled_at: float) -> bool:
        """Whether `component` is a screen's image, or is faint and nothing suggests that it was handled."""
        box = compute_bounding_box(component)
        is_attended = self._history.is_attended(box, settled_at)
        # A screen that is off can have small objects put down in front of it.
        if any(not is_attended or box.area > item.area / 10 for item in gate.ignored_boxes if box.is_inside(item)):
            return True
        objects = (
            detection.box
            for detection in scene.known
            if detection.label not in FURNITURE and box.is_mostly_inside(detection.box)
        )
        is_disturbed = any(gate.get_moved_fraction(box, settled_at - CHANGES.reach_s) > 0.1 for box in objects)
        return not is_attended and not is_disturbed and self.background.is_faint(component)

    def _is_absorbable(self, scene: SceneState, component: Mask, age: float) -> bool:
        """Whether an evaluated `component` may join the background, as light, furniture or uncovered scene."""
        box = compute_bounding_box(component)
        if age < CHANGES.absorb_s or not (component & (1 - scene.people)).any():
            return False
        is_ghost = cv2.countNonZero(component & self.background_people) > cv2.countNonZero(component) / 2
        if not is_ghost and (component & scene.people).any():
            return False
        if is_ghost or box.area < CHANGES.large_area:
            return True
        if age < CHANGES.absorb_large_s:
            return False
        window = ComparisonWindow.crop(choose_window(box, scene.frame.size), self.background, scene.frame, scene.moving)
        if (
            (pixels := measure_pixels(window, self._history.person_colors, box))
            and pixels.contrast.arrival_score > 0
            and pixels.shared["surface"] > 0.5
        ):
            self._add_layer(None, window, pixels)
        return True

    def _process_region(
        self, scene: SceneState, region: Mask, settled_at: float
    ) -> list[tuple[Candidate | None, StaticChange]]:
        frame, box = scene.frame, compute_bounding_box(region)
        if not (region & self.background.foreground).any():
            return []
        if layers := self.layers.find_removed(box, frame.image, self.background.foreground):
            return [(None, change) for layer in layers for change in self._remove_layer(scene, layer, settled_at)]
        covered = dilate_mask(region, 1).view(bool)
        self._evaluated_at[covered] = frame.time
        if scene.people[covered].any() or compute_fill_fraction(scene.moving, box) <= CHANGES.max_moving_fraction:
            self._decided_at[covered], self._decided_at_person[covered] = frame.time, scene.people[covered]
        if not _can_hold_object(scene, region):
            return []
        evaluation = self._evaluator.evaluate(scene, region, settled_at)
        selected = select_candidates(evaluation.candidates)
        self.decisions += [
            Decision(frame.time, candidate, candidate in selected) for candidate in evaluation.candidates
        ]
        changes = [(candidate, self._describe(scene, evaluation, candidate, settled_at)) for candidate in selected]
        for candidate, change in changes:
            if not change.is_tentative:
                self._commit(scene, evaluation.window, candidate, change.detection)
        return list(changes)

    def _describe(
        self, scene: SceneState, evaluation: RegionEvaluation, candidate: Candidate, settled_at: float
    ) -> StaticChange:
        box, pixels = candidate.box, candidate.pixels
        image = scene.frame.image if candidate.is_arrival else self.background.image
        mask = np.zeros(image.shape[:2], np.uint8)
        mask_crop = crop_image(mask, to_parent_box(pixels.crop_box, evaluation.window.box))
        mask_crop[:] = resize_to_match(pixels.contrast.mask, mask_crop, cv2.INTER_NEAREST)
        object_mask = crop_image(mask, box).astype(bool)
        descriptor = self._models.embedder.compute_descriptor(
            image, box, object_mask if object_mask.mean() > EVIDENCE.min_mask_fill else None
        )
        labeled = (
            detection
            for detection in evaluation.detections[candidate.is_arrival]
            if detection.box.matches(box) and detection.label not in MOVERS
            if detection.score >= self._models.detector.confidence + CHANGES.naming_margin
        )
        label = next((detection.label for detection in labeled), UNNAMED)
        return StaticChange(
            ObjectDetection(box, label, candidate.probability, descriptor),
            self._history.find_onset(box, self.background, settled_at),
            is_tentative=candidate.probability < CHANGES.accept_probability,
            is_attended=bool(candidate.features["attended"]),
            reason=candidate.reason,
        )

    def _commit(
        self, scene: SceneState, window: ComparisonWindow, candidate: Candidate, detection: ObjectDetection
    ) -> None:
        """Take an accepted change into the background."""
        histogram = candidate.pixels.compute_histogram(is_arrival=candidate.is_arrival)
        self._record_change(scene, ReportedChange(scene.frame.time, candidate.box, candidate.is_arrival, histogram))
        if candidate.is_arrival:
            self._add_layer(detection, window, candidate.pixels)
        else:
            self.layers.discard(candidate.box)
        absorbed = rasterize_boxes([candidate.box.expand(0.006)], scene.people)
        self._absorb(scene.frame, absorbed)
        self.background_people &= 1 - absorbed

    def _add_layer(self, detection: ObjectDetection | None, window: ComparisonWindow, pixels: PixelEvidence) -> None:
        self.layers.add(
            Layer(detection, to_parent_box(pixels.crop_box, window.box), pixels.contrast.before, pixels.contrast.mask)
        )
        self.occluded = self.layers.rasterize_occluders(self.occluded)

    def _remove_layer(self, scene: SceneState, layer: Layer, settled_at: float) -> list[StaticChange]:
        """The frame shows what lay under `layer`, so its object is gone for certain."""
        time = self._history.find_onset(layer.box, self.background, settled_at)
        self.layers.remove(layer)
        pixels = resize_to_match(crop_image(self.background.image, layer.region), layer.mask)[layer.mask.view(bool)]
        self._record_change(scene, ReportedChange(scene.frame.time, layer.box, False, compute_histogram(pixels)))
        self._absorb(scene.frame, rasterize_boxes([layer.box.expand(0.006)], scene.people))
        self.occluded = self.layers.rasterize_occluders(self.occluded)
        attended = self._history.is_attended(layer.box, settled_at)
        return (
            [StaticChange(layer.detection, time, is_attended=attended, reason="background_restored")]
            if layer.detection
            else []
        )

    def _record_change(self, scene: SceneState, change: ReportedChange) -> None:
        """Foreground with the colors of `change` is evaluated again, since it may be the other end of a move."""
        self._history.record_change(change)
        other_image = self.background.small if change.is_arrival else scene.frame.small
        similar = back_project(change.histogram, other_image) & self.background.foreground
        self._decided_at[dilate_mask(erode_mask(similar, 1), 4).view(bool)] = 0

    def _absorb(self, frame: DecodedFrame, mask: Mask) -> None:
        self.background.absorb(frame, mask)
        self._evaluator.invalidate(compute_bounding_box(mask))


def _can_hold_object(scene: SceneState, region: Mask) -> bool:
    """Whether enough of `region` remains without the pixels that are in a person's box and have their colors."""
    remainder, at_person = region.copy(), (region & scene.people).view(bool)
    remainder[at_person] = scene.history.person_colors.score_pixels(scene.frame.small[at_person]) < 0.5
    if at_person.any():
        remainder = erode_mask(remainder, 1) | (region & (1 - scene.people))
    return cv2.countNonZero(remainder) >= 2 * BACKGROUND.min_pixels


def _select_stale(component: Mask, settled: Mask, is_stale: Mask) -> Mask | None:
    """All of `component` if much of it changed since it was decided, else its largest solid part that did."""
    stale = component & settled & is_stale
    if cv2.countNonZero(stale) > cv2.countNonZero(component & settled) / 2:
        return component
    return next(find_components(dilate_mask(erode_mask(close_mask(stale, 1), 2), 2)), None) if stale.any() else None


def _has_free_border(region: Mask, unsettled: Mask) -> bool:
    border = dilate_mask(region, 2) - region
    return cv2.countNonZero(border & unsettled) <= (1 - EVIDENCE.min_free_border) * cv2.countNonZero(border)
