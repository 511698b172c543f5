"""The environment variables that libraries read when they are imported."""

import os
import sys

TELEMETRY_OPT_OUTS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_OFFLINE": "true",
}


def configure_environment() -> None:
    """Every entry point calls this before it imports a model runtime. Child processes inherit the result."""
    os.environ.update(TELEMETRY_OPT_OUTS)
    # The matrices here are small, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "darwin":
        import ssl

        import certifi

        # python.org's Python has no CA file until "Install Certificates" is run, and websockets bundles none.
        if ssl.get_default_verify_paths().cafile is None:
            os.environ.setdefault("SSL_CERT_FILE", certifi.where())
