import numpy as np
import openvino as ov
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openvino import opset13 as ops

from processors.open_vocabulary.quantization import quantize_encoder_layers
from processors.open_vocabulary.runtime import Tower, resize_positions, split_into_patches

pytestmark = pytest.mark.slow

grid_sides = st.integers(1, 9)


def test_int8_layer_keeps_small_tokens_accurate_beside_an_outlier(tmp_path):
    random = np.random.default_rng(0)
    weights, tokens = (random.normal(size=shape).astype(np.float32) for shape in ((64, 128), (5, 128)))
    tokens[0] *= 1000
    parameter = ops.parameter([1, -1, 128], np.float32)
    model = ov.Model([ops.matmul(parameter, ops.constant(weights), False, True, name="encoder.layers.0")], [parameter])
    quantize_encoder_layers(model)
    ov.save_model(model, tmp_path / "layer.xml", compress_to_fp16=False)
    [actual], expected = Tower(tmp_path / "layer.xml").infer(tokens), tokens @ weights.T
    assert (tmp_path / "layer.bin").stat().st_size < weights.nbytes / 3
    assert (np.linalg.norm(actual - expected, axis=1) < 0.04 * np.linalg.norm(expected, axis=1)).all()


@given(grid_sides, grid_sides)
def test_patches_and_positions_are_in_the_same_row_major_order(rows, columns):
    cells = np.arange(rows * columns, dtype=np.uint8).reshape(rows, columns, 1)
    patches = split_into_patches(cells.repeat(4, 0).repeat(4, 1).repeat(3, 2), rows, columns, 4)
    assert (patches == np.arange(rows * columns)[:, None]).all()
    coordinates = np.indices((12, 12)).reshape(2, -1).T.astype(np.float32)
    resized = resize_positions(coordinates, rows, columns).reshape(rows, columns, 2)
    assert (np.diff(resized[..., 0], axis=0) > 0).all() and (np.diff(resized[..., 1], axis=1) > 0).all()
