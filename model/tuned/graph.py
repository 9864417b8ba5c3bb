"""Builds an ONNX graph out of a transformer's parts, and runs it."""

import platform
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from model.tuned.layers import Array, Block
from model.tuned.threads import run_graph
from model.tuned.weights import BaseWeights, return_memory

Value = str  # the name of an edge
_CONTRIB = "com.microsoft"
_FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}


def signed_weights_are_exact() -> bool:
    """Without VNNI, x86 sums products of unsigned and signed bytes in 16 bits, which overflow."""
    return platform.machine().lower() not in ("x86_64", "amd64") or torch.cpu._is_vnni_supported()


class Graph:
    def __init__(self, weights: BaseWeights, heads: int, epsilon: float) -> None:
        self.weights, self.heads, self.epsilon = weights, heads, epsilon
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._step, self._zero = self.constant(np.float32(1 / 127)), self.constant(np.uint8(128))

    def input(self, rank: int, kind: int = TensorProto.FLOAT) -> Value:
        self._inputs.append(helper.make_tensor_value_info(f"input{len(self._inputs)}", kind, [None] * rank))
        return self._inputs[-1].name

    def constant(self, value: Any) -> Value:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def several(self, operator: str, count: int, *inputs: Value, **attributes: Any) -> list[Value]:
        outputs = [f"node{len(self._nodes)}.{index}" for index in range(count)]
        domain = _CONTRIB if operator in _FUSED else None
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))
        return outputs

    def op(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def product(self, x: Value, weight: Tensor) -> Value:
        """x times the transpose of `weight`, in 8 bits. Each row of either has its own scale, so none sways another."""
        scale = weight.abs().amax(1).clamp(min=1e-20) / 127
        integers = (weight / scale[:, None]).round_().to(torch.int8)
        integers, offset = integers.T.contiguous(), ""
        if not signed_weights_are_exact():
            integers, offset = integers.view(torch.uint8) ^ 128, self._zero
        peak = self.op("ReduceMax", self.op("Abs", x), axes=[-1])
        rows = self.op("QuantizeLinear", self.op("Div", x, peak), self._step, self._zero)
        operands = rows, self.constant(integers), self._step, self.constant(scale), self._zero, offset
        return self.op("Mul", self.op("MatMulIntegerToFloat", *operands), peak)

    def linear(self, x: Value, weight: Tensor, bias: Tensor) -> Value:
        return self.op("Add", self.product(x, weight), self.constant(bias))

    def project(self, x: Value, layers: Sequence[str]) -> list[Value]:
        """Several linear layers of one size on one input, as one product."""
        joined = self.linear(x, *self.weights.linear(*layers))
        return self.several("Split", len(layers), joined, axis=-1) if layers[1:] else [joined]

    def attend(self, query: Value, keys: Value, values: Value, bias: Value = "") -> Value:
        return self.op("MultiHeadAttention", query, keys, values, "", "", bias, num_heads=self.heads)

    def _gain_and_shift(self, norm: str) -> list[Value]:
        return [self.constant(part) for part in self.weights.read(f"{norm}.weight", f"{norm}.bias")]

    def normalise(self, x: Value, norm: str) -> Value:
        return self.op("LayerNormalization", x, *self._gain_and_shift(norm), epsilon=self.epsilon)

    def add_to(self, residual: Value, x: Value, block: Block) -> Value:
        summed = self.op("Add", self.linear(x, *self.weights.linear(block.out)), residual)
        return self.normalise(summed, block.norm)  # SkipLayerNormalization is slower

    def feed_forward(self, x: Value, block: Block) -> Value:
        weight, bias = self.weights.linear(*block.projections)
        return self.add_to(x, self.op("BiasGelu", self.product(x, weight), self.constant(bias)), block)

    def compile(self, outputs: Sequence[Value]) -> Callable[..., list[Array]]:
        """A function from the inputs, in the order in which they were declared, to `outputs`."""
        names = [declared.name for declared in self._inputs]
        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(helper.make_graph(self._nodes, "ctvae", self._inputs, ends), opset_imports=versions)
        model.ir_version = 10
        while self._constants:
            model.graph.initializer.append(self._constants.pop())
        content = model.SerializeToString()
        del model
        return_memory()
        options = onnxruntime.SessionOptions()
        options.use_per_session_threads = False  # see `start_threads`
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # it is fused already
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # both grow with every new shape
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        session._model_bytes = None  # a second copy of the weights, kept only to change providers
        del content
        return_memory()
        return lambda *inputs: run_graph(session, list(outputs), dict(zip(names, inputs, strict=True)))
