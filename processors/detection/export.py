"""Turning detection weights into OpenVINO models. This imports PyTorch, so it runs only in a child process."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import openvino as ov
import torch

from processors.detection.yolo import load_yolo
from processors.media.packets import Image

CALIBRATION_IMAGE_COUNT = 96


def convert_ultralytics(output_directory: Path, weights: str, precision: str) -> None:
    """Export for any input size. `precision` is `int8` or `float`."""
    core = ov.Core()
    core.set_property({"ENABLE_MMAP": False})  # Windows cannot delete a mapped file.
    weights_path = Path(weights).absolute()
    # Ultralytics writes beside the weights, whose directory may be read-only, and strips apostrophes from their path.
    with TemporaryDirectory() as temporary_directory, chdir(temporary_directory):
        yolo = load_yolo(shutil.copyfile(weights_path, Path("weights.pt")))
        exported = Path(yolo.export(format="openvino", dynamic=True, device="cpu"))
        model = core.read_model(next(exported.glob("*.xml")))
    if precision == "int8":
        model = _quantize(model, head=f"model.{len(yolo.model.model) - 1}")
    _save(output_directory, model, dict(yolo.names))


def _quantize(model: ov.Model, head: str) -> ov.Model:
    """The output layers of `head` and the attention blocks stay in float, where rounding would cost the most."""
    import nncf
    from ultralytics.utils import ASSETS

    photos = [np.asarray(cv2.imread(str(path))) for path in sorted(ASSETS.glob("*.jpg"))]
    return nncf.quantize(
        model,
        nncf.Dataset(_augment(photos), lambda image: image[None, ..., ::-1].transpose(0, 3, 1, 2) / np.float32(255)),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=CALIBRATION_IMAGE_COUNT,
        ignored_scope=nncf.IgnoredScope(
            patterns=[rf".*{head}/.*", rf".*{head}\..*\.2/.*", r".*attn/.*"], validate=False
        ),
    )


def convert_transformers(output_directory: Path, model_id: str) -> None:
    """A DETR-style detector, wrapped to give the rows that Ultralytics' end-to-end exports give."""
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    network = AutoModelForObjectDetection.from_pretrained(model_id).eval()
    processor = AutoImageProcessor.from_pretrained(model_id)
    names = dict(network.config.id2label)

    class Rows(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            height, width = pixels.shape[2:]
            if processor.do_normalize:
                mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (processor.image_mean, processor.image_std))
                pixels = (pixels - mean) / std
            outputs = self.network(pixel_values=pixels)
            # DETR and YOLOS have a final no-object class. Their successors score each class independently.
            scores = (
                outputs.logits.softmax(-1)[..., :-1]
                if outputs.logits.shape[-1] > len(names)
                else outputs.logits.sigmoid()
            )
            x, y, w, h = outputs.pred_boxes.unbind(-1)
            score, label = scores.max(-1)
            corners = [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height]
            return torch.stack([*corners, score, label.float()], -1)

    # Position embeddings are traced for one size, so the input is fixed and images are fitted to it.
    example = torch.rand(1, 3, 384, 512)
    with torch.no_grad():
        _save(output_directory, ov.convert_model(Rows(), example_input=example, input=list(example.shape)), names)


def _augment(photos: list[Image]) -> list[Image]:
    """Crops of the photos at many scales, tints and exposures, so that the int8 ranges suit any room."""
    rng, images = np.random.default_rng(0), []
    for index in range(CALIBRATION_IMAGE_COUNT):
        photo = photos[index % len(photos)]
        height, width = (int(side * rng.uniform(0.25, 1)) for side in photo.shape[:2])
        top, left = rng.integers(photo.shape[0] - height + 1), rng.integers(photo.shape[1] - width + 1)
        crop = cv2.resize(photo[top : top + height, left : left + width], (384, 288), interpolation=cv2.INTER_AREA)
        toned = (crop / 255) ** rng.uniform(0.5, 1.6) * rng.uniform(0.85, 1.15, 3) * 255
        images.append(toned.clip(0, 255).astype(np.uint8)[:, :: rng.choice([1, -1])])
    return images


def _save(output_directory: Path, model: ov.Model, names: dict[int, str]) -> None:
    """Save with the preprocessing inside the graph, so the input is a BGR uint8 image."""
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().tensor().set_color_format(ov.preprocess.ColorFormat.BGR)
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_color(ov.preprocess.ColorFormat.RGB).convert_element_type(ov.Type.f32).scale(255)
    ov.save_model(steps.build(), output_directory / "model.xml", compress_to_fp16=False)
    (output_directory / "names.json").write_text(
        json.dumps([names.get(i, "") for i in range(max(names) + 1)]), encoding="utf-8"
    )
