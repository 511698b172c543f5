"""The thresholds of perception. Lengths and areas are fractions of the frame unless the name gives a unit."""

from processors.config.background import BackgroundConfig
from processors.config.changes import ChangeConfig
from processors.config.evidence import EvidenceConfig
from processors.config.sampling import SamplingConfig
from processors.config.tracking import TrackingConfig

SAMPLING = SamplingConfig()
BACKGROUND = BackgroundConfig()
TRACKING = TrackingConfig()
CHANGES = ChangeConfig()
EVIDENCE = EvidenceConfig()
