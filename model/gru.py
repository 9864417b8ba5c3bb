"""The paper's decoder (Eq. 15): a GRU that sees z_s alone."""

from collections.abc import Sequence

import regex
import torch
from torch import Tensor, nn

from model.beam import Successors, likeliest

END, UNKNOWN = 0, 1  # END also starts a sentence
RESERVED = ["<end>", "<unknown>"]
_WORD = regex.compile(r" ?(?:\w+(?:['’]\w+)*|[^\w\s])")


def split_words(text: str, cased: bool) -> list[str]:
    """Words and marks, each with the space before it, so that joining them gives the text."""
    return _WORD.findall(" " + (text if cased else text.lower()))


class GruDecoder(nn.Module):
    def __init__(self, words: Sequence[str], latent_size: int, word_size: int, hidden: int) -> None:
        super().__init__()
        self.words = list(words)
        self.embedding = nn.Parameter(torch.randn(len(words), word_size) / word_size**0.5)
        self.start = nn.Linear(latent_size, hidden)
        self.r = nn.GRU(word_size + latent_size, hidden, batch_first=True)
        self.m = nn.Linear(hidden + latent_size, word_size)
        self.bias = nn.Parameter(torch.zeros(len(words)))

    def forward(self, previous: Tensor, z_s: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits of the next words, and the new state. previous: (batch, words); z_s: (batch, size)"""
        if state is None:
            state = torch.tanh(self.start(z_s))[None]
        z = z_s[:, None].expand(-1, previous.shape[1], -1)
        embedded = nn.functional.embedding(previous, self.embedding) * self.embedding.shape[1] ** 0.5
        h, new_state = self.r(torch.cat([embedded, z], dim=-1), state)
        return nn.functional.linear(self.m(torch.cat([h, z], dim=-1)), self.embedding, self.bias), new_state


class GruStepper:
    """Word-by-word decoding from one z_s, for `beam_sample`."""

    start = END
    end = END
    max_length = 40

    def __init__(self, decoder: GruDecoder, z_s: Tensor) -> None:
        self.decoder, self.z_s = decoder, z_s
        self.state: Tensor | None = None

    def step(self, tokens: Sequence[int], parents: Sequence[int], count: int) -> Successors:
        state = None if self.state is None else self.state[:, list(parents)]
        previous = torch.tensor(tokens, device=self.z_s.device)[:, None]
        logits, self.state = self.decoder(previous, self.z_s.expand(len(tokens), -1), state)
        logits[..., UNKNOWN] = -torch.inf
        return likeliest(logits[:, 0], count)

    def text(self, tokens: Sequence[int]) -> str:
        return "".join(self.decoder.words[token] for token in tokens).strip()
