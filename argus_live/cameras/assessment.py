"""Whether a camera's streams work, and whether their resolution and keyframe interval are good enough."""

from dataclasses import dataclass

from argus_live.cameras.capture import connect
from argus_live.cameras.spec import build_camera_spec
from argus_live.settings.cameras import CameraSettings
from memory.errors import ArgusError
from processors.media.camera_url import NetworkCamera, Webcam
from processors.media.images import to_jpeg
from processors.media.stream_check import (
    MAX_KEYFRAME_INTERVAL_S,
    MAX_SAMPLE_S,
    RECOMMENDED_SHORT_SIDE_PX,
    StreamMeasurement,
    measure_stream,
)

PREVIEW_WIDTH_PX = 1280


@dataclass(frozen=True, slots=True)
class CameraAssessment:
    jpeg: bytes
    """A frame of the stream that is examined."""
    summary: str
    warnings: list[str]
    """Each names its remedy. Empty if the camera is good enough."""


def assess_camera(settings: CameraSettings) -> CameraAssessment:
    """Connect to each stream in turn, for a few seconds. Raises `ArgusError` if either fails."""
    spec = build_camera_spec(settings)
    if not isinstance(spec.stream, NetworkCamera | Webcam):
        raise ArgusError("That is not a camera. Give a webcam or a URL.")
    main = examined = measure_stream(connect(spec.stream))
    if spec.substream:
        try:
            examined = measure_stream(connect(spec.substream))
        except ArgusError as error:
            raise ArgusError(f"The main stream works, but the sub-stream does not: {error}") from None
    if isinstance(spec.stream, Webcam):  # Its keyframes come from Argus's own encoder.
        summary = f"Its picture is {_format_size(main)}."
    elif spec.substream:
        summary = f"The main stream is {_describe_stream(main)}. The sub-stream is {_describe_stream(examined)}."
    else:
        summary = f"Its picture is {_describe_stream(main)}."
    warnings = []
    if _is_too_small(examined):
        alternative = "" if _is_too_small(main) else ", or use no sub-stream"
        warnings.append(
            f"At {_format_size(examined)}, small things such as keys are missed unless they are near. "
            f"Set the {'sub-stream' if spec.substream else 'camera'} to 720p or more{alternative}."
        )
    if any(
        stream_measurement.keyframe_interval is None or stream_measurement.keyframe_interval > MAX_KEYFRAME_INTERVAL_S
        for stream_measurement in (main, examined)
    ):
        warnings.append(
            "Keyframes are far apart, which costs CPU and delays the picture. Set the camera to one every one or two "
            "seconds, and turn off smart codecs such as H.264+."
        )
    return CameraAssessment(to_jpeg(examined.image, PREVIEW_WIDTH_PX), summary, warnings)


def _is_too_small(measurement: StreamMeasurement) -> bool:
    return int(min(measurement.image.shape[:2])) < RECOMMENDED_SHORT_SIDE_PX


def _format_size(measurement: StreamMeasurement) -> str:
    return f"{measurement.image.shape[1]}×{measurement.image.shape[0]}"


def _describe_stream(measurement: StreamMeasurement) -> str:
    if measurement.keyframe_interval is None:
        return f"{_format_size(measurement)}, with keyframes more than {MAX_SAMPLE_S:g} s apart"
    return f"{_format_size(measurement)}, with a keyframe every {max(measurement.keyframe_interval, 0.1):.1f} s"
