"""The invertible map between z_s and z_f = (z_u, z_a): Eqs. 3-6 and 10-13. And its ablation, CTVAE-NR."""

import torch
from torch import Tensor, nn

LOG_SCALE_BOUND = 2.0


class Psi(nn.Module):
    """A coupling network: a shift and a softly bounded log-scale. It starts as the identity."""

    def __init__(self, inputs: int, outputs: int, hidden: int) -> None:
        super().__init__()
        last = nn.Linear(hidden, 2 * outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.layers = nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh(), last)

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        shift, log_scale = self.layers(z).chunk(2, dim=-1)
        return shift, LOG_SCALE_BOUND * torch.tanh(log_scale / LOG_SCALE_BOUND)


class Flow(nn.Module):
    """Each step moves the last dimension given the others, then the others given the last."""

    def __init__(self, size: int, steps: int, hidden: int) -> None:
        super().__init__()
        self.psi_1 = nn.ModuleList(Psi(size - 1, 1, hidden) for _ in range(steps))
        self.psi_2 = nn.ModuleList(Psi(1, size - 1, hidden) for _ in range(steps))

    def forward(self, z_s: Tensor) -> tuple[Tensor, Tensor]:
        """z_f and log |det dz_f/dz_s|. z_s: (batch, size)"""
        z_u, z_a = z_s[..., :-1], z_s[..., -1:]
        log_det = z_s.new_zeros(z_s.shape[:-1])
        for psi_1, psi_2 in zip(self.psi_1, self.psi_2, strict=True):
            shift, log_scale_a = psi_1(z_u)  # Eq. 3
            z_a = z_a * log_scale_a.exp() + shift  # Eq. 4
            shift, log_scale_u = psi_2(z_a)  # Eq. 5
            z_u = z_u * log_scale_u.exp() + shift  # Eq. 6
            log_det = log_det + log_scale_a.sum(-1) + log_scale_u.sum(-1)
        return torch.cat([z_u, z_a], dim=-1), log_det

    def inverse(self, z_f: Tensor) -> Tensor:
        z_u, z_a = z_f[..., :-1], z_f[..., -1:]
        for psi_1, psi_2 in zip(reversed(self.psi_1), reversed(self.psi_2), strict=True):
            shift, log_scale = psi_2(z_a)  # Eq. 10
            z_u = (z_u - shift) / log_scale.exp()  # Eq. 11
            shift, log_scale = psi_1(z_u)  # Eq. 12
            z_a = (z_a - shift) / log_scale.exp()  # Eq. 13
        return torch.cat([z_u, z_a], dim=-1)


class Gaussian(nn.Module):
    """A diagonal Gaussian given z. Its linear path keeps a narrow hidden layer from being a bottleneck."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.linear = nn.Linear(size, size)
        self.psi = Psi(size, size, hidden)

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log standard deviation. z: (batch, size)"""
        shift, log_std = self.psi(z)
        return self.linear(z) + shift, log_std


class NonReversible(nn.Module):
    """CTVAE-NR (section 4.2): q(z_f | z_s) and p(z_s | z_f) are separate networks. Serving uses their means."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.q, self.p = Gaussian(size, hidden), Gaussian(size, hidden)

    def forward(self, z_s: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log standard deviation of z_f. z_s: (batch, size)"""
        return self.q(z_s)

    def inverse(self, z_f: Tensor) -> Tensor:
        """It undoes `forward` only as far as it has learned to."""
        return self.p(z_f)[0]


Transformation = Flow | NonReversible


def with_z_a(z_f: Tensor, z_a: Tensor) -> Tensor:
    """z_f with its attribute replaced and z_u untouched. z_f: (batch, size); z_a: (batch,)"""
    return torch.cat([z_f[:, :-1], z_a[:, None].to(z_f)], dim=-1)
