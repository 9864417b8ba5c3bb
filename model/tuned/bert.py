"""BERT and RoBERTa, with as much of the interface of transformers' models as the scorer, embedder and critic use."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.nn.functional import linear

from model.tuned.layers import Block, Compiler, Layer, Stack
from model.tuned.weights import BaseWeights, shared_table


def _layer(name: str) -> Layer:
    projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
    own = Block(projections, f"{name}.attention.output.dense", f"{name}.attention.output.LayerNorm")
    return Layer(own, None, Block([f"{name}.intermediate.dense"], f"{name}.output.dense", f"{name}.output.LayerNorm"))


class TunedBert:
    device = torch.device("cpu")

    def __init__(self, compiler: Compiler, name: str, deltas: Mapping[str, Tensor] | None = None) -> None:
        weights = BaseWeights(name, deltas)
        self.config = config = weights.config
        self._words = shared_table(name, "embeddings.word_embeddings.weight")
        first = config.pad_token_id + 1 if config.model_type == "roberta" else 0
        positions, kinds = weights.read(
            *(f"embeddings.{part}_embeddings.weight" for part in ("position", "token_type"))
        )
        self._positions = positions[first:] + kinds[0]
        layers = [_layer(f"encoder.layer.{index}") for index in range(config.num_hidden_layers)]
        heads, epsilon = config.num_attention_heads, config.layer_norm_eps
        self.run = compiler.encoder(Stack(weights, heads, epsilon, "embeddings.LayerNorm", layers))

    def get_input_embeddings(self) -> Callable[[Tensor], Tensor]:
        return lambda ids: self._words[ids].float()

    def __call__(self, inputs_embeds: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        embedded = inputs_embeds + self._positions[: attention_mask.shape[1]]
        states = self.run(embedded.numpy(), attention_mask.numpy())
        return SimpleNamespace(last_hidden_state=torch.from_numpy(states))


class TunedClassifier(TunedBert):
    """RoBERTa with its head for sequence classification."""

    def __init__(self, compiler: Compiler, name: str) -> None:
        super().__init__(compiler, name)
        self._dense, self._out = map(BaseWeights(name).linear, ("classifier.dense", "classifier.out_proj"))

    def __call__(self, inputs_embeds: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        first = super().__call__(inputs_embeds, attention_mask).last_hidden_state[:, 0]
        return SimpleNamespace(logits=linear(linear(first, *self._dense).tanh(), *self._out))
