"""The hierarchical VAE: posterior, flow, attribute head and GRU decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from model.config import Architecture
from model.encoder import Posterior
from model.flow import Flow, NonReversible, Transformation
from model.gru import GruDecoder


class AttributeHead(nn.Module):
    """p(f | z_a) of Eq. 9, for two classes as in the paper and for grades."""

    xi: Tensor
    NOISE = 0.1  # standard deviation of a grade about z_a, in units of z_a
    Z_MAX = 1.6  # where the top grade sits: grades spread evenly then have about the prior's variance

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("xi", torch.tensor([-1.0, 1.0]))

    def class_log_prob(self, z_a: Tensor, positive: Tensor) -> Tensor:
        return -nn.functional.cross_entropy(z_a[:, None] * self.xi, positive.long(), reduction="none")

    def grade_log_prob(self, z_a: Tensor, strength: Tensor) -> Tensor:
        """Up to a constant. strength: (batch,) the grade on a scale of -1 to 1"""
        return -0.5 * ((z_a - self.Z_MAX * strength) / self.NOISE) ** 2


def new_transformation(architecture: Architecture) -> Transformation:
    size, hidden = architecture.latent_size, architecture.flow_hidden
    return Flow(size, architecture.flow_steps, hidden) if architecture.reversible else NonReversible(size, hidden)


class CTVAE(nn.Module):
    def __init__(self, architecture: Architecture, width: int, words: Sequence[str]) -> None:
        super().__init__()
        size = architecture.latent_size
        self.posterior = Posterior(width, architecture.posterior_hidden, size)
        self.flow = new_transformation(architecture)
        self.head = AttributeHead()
        self.gru = GruDecoder(words, size, architecture.word_size, architecture.gru_hidden)


def join_features(architecture: Architecture, embedding: Tensor, scorer_states: Tensor) -> Tensor:
    """What `g` reads. A sentence embedding alone carries the topic well and the attribute poorly."""
    return torch.cat([embedding, scorer_states], dim=-1) if architecture.encode_with_scorer else embedding
