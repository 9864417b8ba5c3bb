"""BART as two graphs: an encoder, and a decoder that reads any number of tokens of a tree of prefixes at once."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor

from model.tuned.graph import Array, Graph, Value
from model.tuned.weights import BaseWeights, shared_table

_FIRST_POSITION = 2
_EPSILON = 1e-5


def _own_projections(graph: Graph, x: Value, layer: str) -> list[Value]:
    return graph.project(x, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))


def _add_attended(graph: Graph, x: Value, attended: Value, attention: str) -> Value:
    return graph.add_to(x, attended, f"{attention}.out_proj", f"{attention}_layer_norm")


def _feed_forward(graph: Graph, x: Value, layer: str) -> Value:
    return graph.feed_forward(x, f"{layer}.fc1", f"{layer}.fc2", f"{layer}.final_layer_norm")


def _encoder(weights: BaseWeights) -> Callable[..., list[Array]]:
    """From embeddings (1, tokens, width) to the keys and values that each decoder layer attends to."""
    config = weights.config
    graph = Graph(weights, config.encoder_attention_heads, _EPSILON)
    x = graph.normalise(graph.input(3), "encoder.layernorm_embedding")
    for layer in (f"encoder.layers.{index}" for index in range(config.encoder_layers)):
        attended = graph.attend(*_own_projections(graph, x, layer))
        x = _feed_forward(graph, _add_attended(graph, x, attended, f"{layer}.self_attn"), layer)
    layers = (f"decoder.layers.{i}.encoder_attn.{part}_proj" for i in range(config.decoder_layers) for part in "kv")
    by_head = graph.constant(np.array([1, 0, config.decoder_attention_heads, -1]))
    split = [graph.op("Reshape", projected, by_head) for projected in graph.project(x, *layers)]
    return graph.compile([graph.op("Transpose", projected, perm=[0, 2, 1, 3]) for projected in split])


def _decoder(weights: BaseWeights, shortlist: Tensor) -> Callable[..., list[Array]]:
    """Takes embeddings (1, tokens, width), the attention bias (1, 1, tokens, past + tokens), further output vectors
    (width, words), a count, and the source's and the past's keys and values. Gives that count of each token's likeliest
    successors, as log-probabilities and places in the output, and the tokens' own keys and values.
    """
    config = weights.config
    graph = Graph(weights, config.decoder_attention_heads, _EPSILON)
    x = graph.normalise(graph.input(3), "decoder.layernorm_embedding")
    bias, further, count = graph.input(4), graph.input(2), graph.input(1, TensorProto.INT64)
    source = [(graph.input(4), graph.input(4)) for _ in range(config.decoder_layers)]
    made = []
    for index in range(config.decoder_layers):
        layer = f"decoder.layers.{index}"
        query, *own = _own_projections(graph, x, layer)
        made += own
        keys, values = (graph.op("Concat", graph.input(3), new, axis=1) for new in own)
        x = _add_attended(graph, x, graph.attend(query, keys, values, bias), f"{layer}.self_attn")
        (query,) = graph.project(x, f"{layer}.encoder_attn.q_proj")
        x = _add_attended(graph, x, graph.attend(query, *source[index]), f"{layer}.encoder_attn")
        x = _feed_forward(graph, x, layer)
    logits = graph.op("Concat", graph.product(x, shortlist), graph.op("MatMul", x, further), axis=-1)
    return graph.compile([*graph.several("TopK", 2, graph.op("LogSoftmax", logits, axis=-1), count), *made])


class TunedBart:
    def __init__(self, name: str, deltas: Mapping[str, Tensor]) -> None:
        weights = BaseWeights(name, deltas)
        self.config = config = weights.config
        self._words = shared_table(name, "shared.weight")
        self.encoder_positions, self.decoder_positions = (
            shared_table(name, f"{side}.embed_positions.weight")[_FIRST_POSITION:] for side in ("encoder", "decoder")
        )
        allowed = deltas["shortlist"].clone()
        allowed[config.eos_token_id], allowed[config.bos_token_id] = True, False
        self.shortlist = allowed.nonzero()[:, 0].numpy()
        # A softmax ignores what all output vectors share, and without it they lose less in 8 bits.
        self._centre = self.embed(self.shortlist).mean(0)
        self.encode, self.decode = _encoder(weights), _decoder(weights, self.output_vectors(self.shortlist))

    def embed(self, ids: Array | list[int]) -> Tensor:
        return self._words[torch.as_tensor(ids, dtype=torch.long)].float()

    def output_vectors(self, ids: Array) -> Tensor:
        return self.embed(ids) - self._centre
