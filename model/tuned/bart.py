"""BART in two parts: an encoder, and a decoder that reads any number of tokens of a tree of prefixes at once."""

from collections.abc import Mapping

import torch
from torch import Tensor

from model.tuned.layers import Array, Block, Compiler, Layer, Stack
from model.tuned.weights import BaseWeights, shared_table

_FIRST_POSITION = 2
_EPSILON = 1e-5


def _attention(name: str, parts: str) -> Block:
    return Block([f"{name}.{part}_proj" for part in parts], f"{name}.out_proj", f"{name}_layer_norm")


def _stack(weights: BaseWeights, side: str, last: tuple[Tensor, Tensor]) -> Stack:
    layers = [
        Layer(
            _attention(f"{name}.self_attn", "qkv"),
            _attention(f"{name}.encoder_attn", "q") if side == "decoder" else None,
            Block([f"{name}.fc1"], f"{name}.fc2", f"{name}.final_layer_norm"),
        )
        for name in (f"{side}.layers.{index}" for index in range(getattr(weights.config, f"{side}_layers")))
    ]
    heads = getattr(weights.config, f"{side}_attention_heads")
    return Stack(weights, heads, _EPSILON, f"{side}.layernorm_embedding", layers, last)


class TunedBart:
    def __init__(self, compiler: Compiler, name: str, deltas: Mapping[str, Tensor]) -> None:
        weights = BaseWeights(name, deltas)
        self.config = config = weights.config
        self.guesses = compiler.guesses
        self._words = shared_table(name, "shared.weight").numpy()
        self.encoder_positions, self.decoder_positions = (
            shared_table(name, f"{side}.embed_positions.weight")[_FIRST_POSITION:].numpy()
            for side in ("encoder", "decoder")
        )
        allowed = deltas["shortlist"].clone()
        allowed[config.eos_token_id], allowed[config.bos_token_id] = True, False
        self.shortlist, self.is_listed = allowed.nonzero()[:, 0].numpy(), allowed.numpy()
        # The encoder ends in the keys and values that each decoder layer attends to.
        cross = (f"decoder.layers.{i}.encoder_attn.{part}_proj" for i in range(config.decoder_layers) for part in "kv")
        self.encode = compiler.encoder(_stack(weights, "encoder", weights.linear(*cross)))
        # A softmax ignores what all output vectors share, and without it they lose less in 8 bits.
        outputs = self.embed(self.shortlist)
        self._centre = outputs.mean(0)
        outputs -= self._centre
        last = torch.from_numpy(outputs), torch.zeros(len(outputs))
        self.decode = compiler.decoder(_stack(weights, "decoder", last))

    def embed(self, ids: Array | list[int]) -> Array:
        return torch.from_numpy(self._words[ids]).float().numpy()  # NumPy's own conversion is far slower

    def output_vectors(self, ids: Array) -> Array:
        return self.embed(ids) - self._centre
