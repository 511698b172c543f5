"""Dynamic int8 quantization of an OpenVINO graph's linear layers.

Activations are scaled per token at run time, so no calibration images are needed and one outlier token does not cost
the others their precision. OpenVINO's own dynamic quantization requires VNNI; this form also runs in int8 on AVX2.
"""

from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as ops

WEIGHT_LIMIT = 63
"""Seven-bit weights: without VNNI, sums of two 8-bit products saturate at 16 bits."""


def quantize_encoder_layers(model: ov.Model) -> None:
    """Rewrite `model` in place. The patch embedding and the output heads cost little and stay in floating point."""
    for node in model.get_ordered_ops():
        if node.get_type_name() == "MatMul" and node.get_transpose_b() and ".layers." in node.get_friendly_name():
            weights = node.input_value(1).get_node()
            if weights.get_type_name() == "Constant":
                node.output(0).replace(_build_int8_matmul(node.input_value(0), weights.data).output(0))
    model.validate_nodes_and_infer_types()


def _build_int8_matmul(activations: Any, weights: Any) -> Any:
    weight_scales = np.abs(weights).max(1, keepdims=True).clip(1e-12) / WEIGHT_LIMIT
    integers = ops.constant(np.round(weights / weight_scales).astype(np.int8))
    dequantized = ops.multiply(ops.convert(integers, "f32"), weight_scales.astype(np.float32))
    token_scales = ops.maximum(ops.reduce_max(ops.abs(activations), np.array([-1]), True), np.float32(1e-6))
    limits = [ops.constant(np.float32(limit)) for limit in (-128 / 127, 1)] * 2
    quantized = ops.fake_quantize(ops.divide(activations, token_scales), *limits, 256)
    return ops.multiply(ops.matmul(quantized, dequantized, False, True), token_scales)
