"""Runs a stack on ONNX Runtime, on any CPU."""

from importlib.metadata import version

import numpy as np
import torch
from onnx import TensorProto

from model.tuned.graph import Graph
from model.tuned.layers import Array, Decoder, Encoder, Stack
from model.tuned.threads import start_threads


def _bias(seen: Array) -> Array:
    return np.where(seen, np.float32(0), np.float32(-1e4))


class Portable:
    name = f"onnxruntime {version('onnxruntime')}"
    guesses = True

    def __init__(self) -> None:
        start_threads(torch.get_num_threads())

    def encoder(self, stack: Stack) -> Encoder:
        graph = Graph(stack.weights, stack.heads, stack.epsilon)
        x, bias = graph.normalise(graph.input(3), stack.entry), graph.input(4)
        for own, _, feed in stack.layers:
            query, keys, values = graph.project(x, own.projections)
            x = graph.feed_forward(graph.add_to(x, graph.attend(query, keys, values, bias), own), feed)
        run = graph.compile([graph.linear(x, *stack.exit) if stack.exit else x])
        return lambda embedded, mask: run(embedded, _bias(mask)[:, None, None].repeat(mask.shape[1], 2))[0]

    def decoder(self, stack: Stack) -> Decoder:
        assert stack.exit
        graph, made = Graph(stack.weights, stack.heads, stack.epsilon), []
        x = graph.normalise(graph.input(3), stack.entry)
        bias, vectors, wanted = graph.input(4), graph.input(2), graph.input(1, TensorProto.INT64)
        memory = [(graph.input(3), graph.input(3)) for _ in stack.layers]
        for (own, cross, feed), remembered in zip(stack.layers, memory, strict=True):
            assert cross
            query, *new = graph.project(x, own.projections)
            made += new
            keys, values = (graph.op("Concat", graph.input(3), part, axis=1) for part in new)
            x = graph.add_to(x, graph.attend(query, keys, values, bias), own)
            (query,) = graph.project(x, cross.projections)
            x = graph.feed_forward(graph.add_to(x, graph.attend(query, *remembered), cross), feed)
        logits = graph.op("Concat", graph.linear(x, *stack.exit), graph.op("MatMul", x, vectors), axis=-1)
        run = graph.compile([*graph.several("TopK", 2, graph.op("LogSoftmax", logits, axis=-1), wanted), *made])

        def by_layer(rows: Array) -> Array:
            return np.ascontiguousarray(rows.reshape(len(rows), len(made), rows.shape[-1]).swapaxes(0, 1))[:, None]

        def decode(
            embedded: Array, seen: Array, store: Array, source: Array, further: Array, count: int
        ) -> tuple[Array, Array]:
            used, known = np.asarray(seen.any(0)), len(store) - len(embedded)
            memories = *by_layer(source), *by_layer(store[:known][used[:known]])
            inputs = embedded[None], _bias(seen[:, used])[None, None], further.T.copy(), np.array([count])
            log_probs, places, *new = run(*inputs, *memories)
            store[known:] = np.stack(new, axis=2).reshape(store[known:].shape)
            return log_probs[0], places[0]

        return decode
