"""Motion, illumination and camera movement."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BackgroundConfig:
    min_pixels: int = 5
    """Fewer moving or changed pixels than this, in the downscaled frame, are noise."""
    edge_tolerance: float = 0.2
    """The difference that is tolerated on an edge, as a fraction of its contrast."""
    max_monochrome_colorfulness: float = 0.02
    """An image with a lower spread of chromaticity is in night mode."""
    full_displacement_fraction: float = 0.9
    """With this fraction of the edges displaced, the camera has moved however little has changed."""
    local_change_fraction: float = 0.22
    """With less foreground than this, fewer displaced edges are objects that were removed."""
    min_aligned_correlation: float = 0.6
    """The edge correlation of two images of one view after registration."""
    min_unshifted_correlation: float = 0.35
    """The same at zero shift, where unrelated views rarely peak."""
    max_shift_fraction: float = 0.25
    """As a fraction of the frame. A larger shift starts a new view."""
    blank_contrast: float = 4.0
    """A frame with a lower standard deviation, in gray levels, is blank: the lens is covered or the room is dark."""
    min_gradient_ratio: float = 0.3
    """An edge is still present if it retains this fraction of its gradient."""
    displaced_edge_fraction: float = 0.25
    """A tile is displaced if it has lost this fraction of its edges."""
    view_change_fraction: float = 0.7
    """With more of the scene displaced, the camera has moved."""
    camera_shift_fraction: float = 0.2
    """With more of the scene displaced, it may have been nudged, and registration is tried."""
    refresh_s: float = 60.0
    """The interval at which the background takes the present illumination."""
    drift_refresh_s: float = 2.0
    """The same while the illumination has drifted by `drift_stops`."""
    drift_stops: float = 0.1
    """About 7% in brightness."""
    max_shake_s: float = 2.0
    """After this much camera motion the camera is assumed to be carried, and only the detector reports objects."""
    blank_report_s: float = 2.0
    """A blank image is reported after this long. A hand passing over the lens takes less."""
    max_still_motion_fraction: float = 0.02
    """The camera is still while less of the frame moves, people aside."""
    max_shading_stops: float = 1.4
    """A shadow or a light changes the brightness by less than this."""
    max_shading_tint: float = 0.16
    """Light scales all color channels alike, to within this difference of the log ratio."""
    max_shading_texture: float = 0.09
    """The same for neighboring pixels."""
