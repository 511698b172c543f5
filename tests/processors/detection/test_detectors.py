import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from memory.errors import ArgusError
from processors.detection import detectors, weights
from processors.detection.yolo import load_yolo
from processors.model_cache import ModelCache


@pytest.fixture
def response_statuses(monkeypatch):
    """The statuses with which a loopback release server answers, in order."""
    statuses = []

    class WeightsHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0))
            self.end_headers()
            self.wfile.write(b"weights")

    with HTTPServer(("127.0.0.1", 0), WeightsHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(weights, "RELEASE_URL", f"http://127.0.0.1:{server.server_port}")
        yield statuses
        server.shutdown()


@pytest.mark.slow
def test_download_is_retried_and_explicit_request_ignores_cooldown(tmp_path, response_statuses):
    models = ModelCache(tmp_path / "O'Brien")
    response_statuses += [404, 503, 200]
    assert weights.find_weights(models, weights.DEFAULT_MODEL) is None
    assert weights.find_weights(models, weights.DEFAULT_MODEL) is None
    assert response_statuses == [503, 200]
    path = weights.find_weights(models, weights.DEFAULT_MODEL, ignore_cooldown=True)
    assert path.read_bytes() == b"weights"
    assert weights.find_weights(models, weights.DEFAULT_MODEL) == path


def test_prediction_uses_one_to_one_head(tmp_path, shared):
    from ultralytics import YOLO

    checkpoint = YOLO(shared / "models/yolo26n.pt")
    for branch in checkpoint.model.model[-1].one2one_cv3:
        branch[-1].bias.data[15] = 50  # Only this head reports class 15 everywhere.
    checkpoint.save(tmp_path / "marked.pt")
    [result] = load_yolo(tmp_path / "marked.pt").predict(np.zeros((64, 64, 3), np.uint8), imgsz=64, device="cpu")
    assert set(result.boxes.cls.tolist()) == {15}


def test_unusable_gpu_falls_back_to_cpu_only_for_auto(app_context, monkeypatch):
    class UnusableDetector:
        def __init__(self, *_):
            pass

        def prepare(self, *_):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")

    monkeypatch.setattr(detectors, "_select_gpu", lambda _: "cuda")
    monkeypatch.setattr(detectors, "UltralyticsDetector", UnusableDetector)
    detector = detectors.load_detector(app_context.models, weights.DEFAULT_MODEL, "auto", 0.4)
    assert isinstance(detector, detectors.OpenVinoDetector)
    assert "no kernel image" in app_context.recent_notices[-1] and "uses the CPU" in app_context.recent_notices[-1]
    with pytest.raises(ArgusError, match="cannot run on the cuda device"):
        detectors.load_detector(app_context.models, weights.DEFAULT_MODEL, "cuda", 0.4)
