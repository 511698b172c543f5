"""Detection settings."""

from typing import Literal

from pydantic import Field

from argus_live.settings.base import Section


class DetectSettings(Section):
    model: str = Field(default="yolo26n.pt", min_length=1)
    """Ultralytics detection weights, by name or path, or the hub id of a Transformers detector."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """Where Ultralytics weights run. `auto` takes a CUDA or Apple GPU when there is one."""
    confidence: float = Field(default=0.4, gt=0, lt=1)
    """The score from which a detection can start a track or name a thing."""
    open_vocabulary: bool = True
    """Use OWL-ViT and SigLIP 2 (a 2.1 GB download) to label objects, find them by description and confirm changes."""
    every_frame: bool = False
    """Turn the change gate off, and run the detector and tracker on every frame."""
