"""BERT and RoBERTa, with as much of the interface of transformers' models as the scorer, embedder and critic use."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from model.tuned.graph import MASKED, Graph
from model.tuned.weights import BaseWeights, shared_table


class TunedBert:
    device = torch.device("cpu")

    def __init__(self, name: str, deltas: Mapping[str, Tensor] | None = None) -> None:
        weights = BaseWeights(name, deltas)
        self.config = config = weights.config
        self._words = shared_table(name, "embeddings.word_embeddings.weight")
        first = config.pad_token_id + 1 if config.model_type == "roberta" else 0
        positions = weights["embeddings.position_embeddings.weight"][first:]
        self._positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        graph = Graph(weights, config.num_attention_heads, config.layer_norm_eps)
        x, bias = graph.normalise(graph.input(3), "embeddings.LayerNorm"), graph.input(4)
        for layer in (f"encoder.layer.{index}" for index in range(config.num_hidden_layers)):
            query, keys, values = graph.project(x, *(f"{layer}.attention.self.{p}" for p in ("query", "key", "value")))
            attended = graph.attend(query, keys, values, bias)
            x = graph.add_to(x, attended, f"{layer}.attention.output.dense", f"{layer}.attention.output.LayerNorm")
            x = graph.feed_forward(
                x, f"{layer}.intermediate.dense", f"{layer}.output.dense", f"{layer}.output.LayerNorm"
            )
        self.run = graph.compile([x])

    def get_input_embeddings(self) -> Callable[[Tensor], Tensor]:
        return lambda ids: self._words[ids].float()

    def __call__(self, inputs_embeds: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        length = attention_mask.shape[1]
        bias = np.where(attention_mask.numpy(), np.float32(0), np.float32(MASKED))[:, None, None].repeat(length, 2)
        (states,) = self.run((inputs_embeds + self._positions[:length]).numpy(), bias)
        return SimpleNamespace(last_hidden_state=torch.from_numpy(states))


class TunedClassifier(TunedBert):
    """RoBERTa with its head for sequence classification."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._dense, self._out = map(BaseWeights(name).linear, ("classifier.dense", "classifier.out_proj"))

    def __call__(self, inputs_embeds: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        first = super().__call__(inputs_embeds, attention_mask).last_hidden_state[:, 0]
        return SimpleNamespace(logits=linear(linear(first, *self._dense).tanh(), *self._out))
