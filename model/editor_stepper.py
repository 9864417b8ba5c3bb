"""The editor's decoder a token at a time. All beams share one source, so they share its keys and values."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear

from model.beam import Successors, likeliest
from model.editor import Editor


def _attend(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """query: (..., queries, head width); keys and values: (..., positions, head width)"""
    return (query @ keys.mT * query.shape[-1] ** -0.5).softmax(-1) @ values


class EditorStepper:
    """The reference: plain PyTorch, on any device."""

    def __init__(self, editor: Editor, source: str, z_s: Tensor, tone: bool) -> None:
        self.decoder, self.words = editor.network.decoder, editor.network.shared.weight
        self.text, (first, self.start), self.end = editor.detokenize, editor.opening, editor.end
        tokens, copyable, self.max_length = editor.read(source)
        states, _, offset = editor.encode([tokens], z_s, torch.tensor([tone], device=z_s.device))
        self.offset = offset[0]
        vocabulary = editor.vocabulary([copyable])
        self.vocabulary = vocabulary[vocabulary != self.start].cpu().numpy()
        self.output = self.words[self.vocabulary]
        self.heads: int = editor.network.config.decoder_attention_heads
        self.source = [
            [self._split(project(states[0])).transpose(0, 1) for project in (attention.k_proj, attention.v_proj)]
            for attention in (layer.encoder_attn for layer in self.decoder.layers)
        ]
        empty = self._split(states[0, :1])[:, :, None][:, :, :0]
        self.past = [(empty, empty)] * len(self.source)  # keys and values: (beams, heads, positions, head width)
        self.position = 0
        self.step([first], [0], 1)

    def _split(self, states: Tensor) -> Tensor:
        """(rows, width) to (rows, heads, head width), in float32: at these sizes it attends faster"""
        return states.float().view(len(states), self.heads, -1)

    def _layer(self, index: int, layer: Any, hidden: Tensor, parents: Tensor) -> Tensor:
        own, cross = layer.self_attn, layer.encoder_attn
        query, key, value = (self._split(p(hidden))[:, :, None] for p in (own.q_proj, own.k_proj, own.v_proj))
        keys = torch.cat([self.past[index][0][parents], key], dim=2)
        values = torch.cat([self.past[index][1][parents], value], dim=2)
        self.past[index] = keys, values
        attended = _attend(query, keys, values).flatten(1).to(hidden.dtype)
        hidden = layer.self_attn_layer_norm(hidden + own.out_proj(attended))
        query = self._split(cross.q_proj(hidden)).transpose(0, 1)
        attended = _attend(query, *self.source[index]).transpose(0, 1).flatten(1).to(hidden.dtype)
        hidden = layer.encoder_attn_layer_norm(hidden + cross.out_proj(attended))
        hidden = layer.final_layer_norm(hidden + layer.fc2(gelu(layer.fc1(hidden))))
        return hidden

    def step(self, tokens: Sequence[int], parents: Sequence[int], count: int) -> Successors:
        positions = self.decoder.embed_positions
        hidden = (self.words[list(tokens)] + self.offset).to(self.output.dtype)
        hidden = self.decoder.layernorm_embedding(hidden + positions.weight[positions.offset + self.position])
        self.position += 1
        for index, layer in enumerate(self.decoder.layers):
            hidden = self._layer(index, layer, hidden, torch.tensor(parents, device=hidden.device))
        log_probs, places = likeliest(linear(hidden, self.output), count)
        return log_probs, self.vocabulary[places]
