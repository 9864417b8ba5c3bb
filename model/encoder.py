"""From a sentence to the posterior of z_s (Eqs. 1-2)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from model.pretrained import load_tokenizer, pad

MAX_TOKENS = 256


def mean_pool(states: Tensor, mask: Tensor) -> Tensor:
    """states: (batch, tokens, width); mask: (batch, tokens)"""
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Embedder:
    """The mean of a frozen BERT-family model's states. It feeds `g` and the cosine filter."""

    def __init__(self, name: str, network: Any) -> None:
        self.tokenizer, self.network = load_tokenizer(name, MAX_TOKENS), network
        self.width: int = network.config.hidden_size

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Tensor:
        ids, mask = pad([self.tokenizer.encode(text).ids for text in texts], 0, self.network.device)
        embedded = self.network.get_input_embeddings()(ids)
        return mean_pool(self.network(inputs_embeds=embedded, attention_mask=mask).last_hidden_state, mask)


class Posterior(nn.Module):
    """`g` of Eq. 1, on standardised features."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, hidden: int, latent_size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.g = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 2 * latent_size))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log standard deviation of z_s. features: (batch, width)"""
        mean, log_std = self.g((features - self.centre) / self.spread).chunk(2, dim=-1)
        return mean, log_std
