"""A post-norm transformer by the names of its weights, and what either engine makes of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray
from torch import Tensor

from model.tuned.weights import BaseWeights

Array = NDArray[Any]


class Block(NamedTuple):
    """x = norm(x + out(f(x through each of `projections`))), where f is attention or GELU"""

    projections: Sequence[str]
    out: str
    norm: str


class Layer(NamedTuple):
    own: Block
    cross: Block | None
    feed: Block


class Stack(NamedTuple):
    weights: BaseWeights
    heads: int
    epsilon: float
    entry: str  # the embeddings' norm
    layers: Sequence[Layer]
    exit: tuple[Tensor, Tensor] | None = None  # the weight and bias of a last linear layer


Encoder = Callable[[Array, Array], Array]
"""From embeddings (texts, tokens, width) and a mask (texts, tokens) to states, or the exit's outputs."""


class Decoder(Protocol):
    def __call__(
        self, embedded: Array, seen: Array, store: Array, source: Array, further: Array, count: int
    ) -> tuple[Array, Array]:
        """Each token's `count` likeliest successors, as log-probabilities and places among the outputs.

        embedded: (tokens, width); seen: (tokens, known + tokens), true where one attends to another;
        store: (known + tokens, layers, 2, width) keys and values, whose last rows it fills; source: the same for the
        source's tokens; further: (words, width) output vectors after the exit's
        """


class Compiler(Protocol):
    name: str
    guesses: bool  # whether a pass costs so much more than a token that it pays to guess tokens

    def encoder(self, stack: Stack) -> Encoder: ...

    def decoder(self, stack: Stack) -> Decoder: ...
