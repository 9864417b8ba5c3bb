"""The `editor` decoder: BART with an adapter. It sees the source's tokens, and the grade only through z_s."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from model.pretrained import load_tokenizer, pad

MAX_TOKENS = 1000  # BART has 1,024 positions
STRENGTH_BINS = 9
PREFIX = 2  # vectors put before the source's tokens


class Conditioner(nn.Module):
    """Turns z_s and the mode into two prefix vectors and an offset each for the encoder's and decoder's inputs."""

    def __init__(self, latent_size: int, width: int) -> None:
        super().__init__()
        # Reading the attribute's strength first lets neighbouring grades share what they learn.
        self.reader = nn.Sequential(
            nn.Linear(latent_size, 128), nn.GELU(), nn.Linear(128, 128), nn.GELU(), nn.Linear(128, 1)
        )
        self.strength = nn.Parameter(0.01 * torch.randn(STRENGTH_BINS + 2, 3 * width))
        self.tone = nn.Parameter(0.01 * torch.randn(3 * width))
        self.content = nn.Linear(latent_size, width)

    def forward(self, z_s: Tensor, tone: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """z_s: (batch, size); tone: (batch,) true where nothing stated may change"""
        strength = self.reader(z_s).detach()
        centres = torch.linspace(-1, 1, STRENGTH_BINS, device=z_s.device)
        bins = (-(((strength - centres) / 0.25) ** 2)).softmax(-1)
        mixed = torch.cat([bins, strength, strength.abs()], dim=-1) @ self.strength + tone[:, None] * self.tone
        lead, encoder_offset, decoder_offset = mixed[:, None].chunk(3, dim=-1)
        prefix = torch.cat([4 * lead, 0.1 * self.content(z_s)[:, None]], dim=1)
        return prefix, 0.5 * encoder_offset, 0.5 * decoder_offset


class Editor(nn.Module):
    shortlist: Tensor  # (vocabulary,) true for tokens that it may write without finding them in the source

    def __init__(self, base: str, latent_size: int, network: Any) -> None:
        super().__init__()
        self.tokenizer, self.network = load_tokenizer(base), network
        config = self.network.config
        self.conditioner = Conditioner(latent_size, config.d_model)
        self.register_buffer("shortlist", torch.zeros(config.vocab_size, dtype=torch.bool))
        self.opening: list[int] = [config.decoder_start_token_id, config.bos_token_id]
        self.end: int = config.eos_token_id

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """A leading space gives a word the same tokens at the start of a sentence as inside it."""
        return [self.tokenizer.encode(text and f" {text}", add_special_tokens=False).ids for text in texts]

    def detokenize(self, tokens: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(list(tokens), skip_special_tokens=False).split())

    def read(self, source: str) -> tuple[list[int], list[int], int]:
        """Its tokens, those of the letter cases that it may take, and the most tokens that a rewrite may have."""
        own, lower, title = self.tokenize([source, source.lower(), source.title()])
        return own, [*own, *lower, *title], min(int(1.5 * len(own)) + (20 if source else 40), MAX_TOKENS)

    def encode(self, sources: Sequence[Sequence[int]], z_s: Tensor, tone: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's states, their mask, and the offset for the decoder's inputs."""
        prefix, encoder_offset, decoder_offset = self.conditioner(z_s, tone)
        ids, mask = pad([[self.opening[1], *row, self.end] for row in sources], self.end, z_s.device)
        tokens = self.network.shared(ids)
        embedded = torch.cat([tokens[:, :1], prefix, tokens[:, 1:] + encoder_offset], dim=1).to(tokens.dtype)
        mask = nn.functional.pad(mask, (PREFIX, 0), value=True)
        states = self.network.encoder(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        return states, mask, decoder_offset

    def vocabulary(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """The sorted ids of the shortlist and of `rows`."""
        allowed = self.shortlist.clone()
        allowed[[self.end, *(token for row in rows for token in row)]] = True
        return allowed.nonzero()[:, 0]

    def forward(
        self,
        sources: Sequence[Sequence[int]],
        targets: Sequence[Sequence[int]],
        z_s: Tensor,
        tone: Tensor,
        owners: list[int] | None = None,
    ) -> Tensor:
        """The negative log-likelihood of every target token, end marks included: (tokens,)

        `owners` gives each target's source, where a source has several.
        """
        states, mask, offset = self.encode(sources, z_s, tone)
        if owners:
            states, mask, offset = states[owners], mask[owners], offset[owners]
        previous, _ = pad([[*self.opening, *row] for row in targets], self.end, z_s.device)
        labels, real = pad([[*row, self.end] for row in targets], self.end, z_s.device)
        hidden = self.network.decoder(
            inputs_embeds=(self.network.shared(previous) + offset).to(states.dtype),
            encoder_hidden_states=states,
            encoder_attention_mask=mask,
            use_cache=False,
        ).last_hidden_state
        vocabulary = self.vocabulary([*sources, *targets])
        logits = hidden[:, 1:][real] @ self.network.shared.weight[vocabulary].T
        return nn.functional.cross_entropy(
            logits.float(), torch.searchsorted(vocabulary, labels[real]), reduction="none"
        )
