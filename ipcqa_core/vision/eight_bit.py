"""Rewrites a converted encoder so that its matrix products take 8-bit numbers. `ipcqa_train.fit.ranges` fits them.

Most inputs keep to a range in each channel, which is measured beforehand. The outputs of a GELU do not: each channel
stands for something rare, and a measured range would clip just what a new picture shows. Those are scaled per token.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ipcqa_core.vision.toolkit import core, openvino

SHIFT = "shift"
LEVELS, WEIGHT_LIMIT = 255, 127
GELU_DIP, LEVELS_BELOW_ZERO = 0.17, 16  # a GELU goes no lower than -0.17


@dataclass(frozen=True)
class Product:
    """A layer's weights times all tokens."""

    node: Any
    weight: np.ndarray  # (out, in)

    @property
    def key(self) -> str:
        """From the weights, since a node's name changes with the libraries' versions."""
        return f"{zlib.crc32(self.weight[0].tobytes()):08x}"

    @property
    def tokens(self) -> Any:
        return self.node.input_value(0).get_node()


def products_of(model: Any) -> list[Product]:
    """Without those on a single token, which cost next to nothing."""
    products = []
    for node in (node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"):
        if (weight := node.input_value(1).get_node()).get_type_name() == "Constant":
            shape, matrix = node.get_input_partial_shape(0), weight.data.reshape(weight.data.shape[-2:])
            if len(shape) == 3 and shape[1] != 1:
                products.append(Product(node, matrix if node.get_attributes()["transpose_b"] else matrix.T))
    return products


def use_eight_bits(model: Any, ranges: Mapping[str, np.ndarray]) -> None:
    """`ranges` holds, by key, each input channel's mean and, unless it follows a GELU, its step and lowest value.

    Under `SHIFT` it holds what then brings the mean output back to float32's.
    """
    for product in products_of(model):
        own = ranges[product.key].astype(np.float32)
        rewrite = _scaled_per_token if len(own) == 1 else _scaled_per_channel
        product.node.output(0).replace(rewrite(product, *own).output(0))
    result = model.get_result().input(0)
    shifted = openvino().opset13.add(result.get_source_output(), ranges[SHIFT].astype(np.float32))
    result.replace_source_output(shifted.output(0))
    model.validate_nodes_and_infer_types()


@cache
def sums_are_exact() -> bool:
    """A processor without VNNI adds pairs of products in 16 bits, which overflow. There float32 is also faster."""
    operators, ones = openvino().opset13, np.ones((1, 64, 64), np.float32)
    tokens = operators.parameter(ones.shape, np.float32)
    model = openvino().Model([_times(_rounded(tokens, 0, LEVELS), ones[0])[0]], [tokens])
    sums = core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(LEVELS * ones)[0]
    return np.allclose(sums, 64 * LEVELS, rtol=0.01)


def _scaled_per_channel(product: Product, mean: np.ndarray, step: np.ndarray, low: np.ndarray) -> Any:
    levels = _rounded(product.tokens * _channels(1 / step) + _channels(-low / step), 0, LEVELS)
    result, weight = _times(levels, product.weight * step)
    return result + _channels(product.weight @ mean - weight @ ((mean - low) / step))  # exact for the mean token


def _scaled_per_token(product: Product, mean: np.ndarray) -> Any:
    operators, low = openvino().opset13, -LEVELS_BELOW_ZERO / (LEVELS - LEVELS_BELOW_ZERO)
    peak = operators.maximum(operators.reduce_max(product.tokens, [2], True), np.float32(GELU_DIP / -low))
    result, weight = _times(_rounded(product.tokens * operators.divide(np.float32(1), peak), low, 1), product.weight)
    return result * peak + _channels((product.weight - weight) @ mean)


def _rounded(values: Any, low: float, high: float) -> Any:
    return openvino().opset13.fake_quantize(values, *map(np.float32, (low, high, low, high)), LEVELS + 1)


def _times(tokens: Any, weight: np.ndarray) -> tuple[Any, np.ndarray]:
    """The product with the rounded weights, and those weights."""
    operators, step = openvino().opset13, np.abs(weight).max(axis=1, keepdims=True) / WEIGHT_LIMIT
    levels = np.round(weight / step).astype(np.int8)
    stored = operators.convert(operators.constant(levels), "f32") * operators.constant(step)
    return operators.matmul(tokens, stored, False, True), levels * step


def _channels(values: np.ndarray) -> Any:
    return openvino().opset13.constant(values[None, None])
