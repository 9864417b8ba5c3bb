"""The two ways to run a checkpoint's networks: plain PyTorch on any device, and 8 bits on a CPU."""

import os
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor

from model.adapter import load_adapted, load_deltas, merge_adapters
from model.beam import Stepper
from model.checkpoint import Weights
from model.config import Architecture, Attribute
from model.critic import Critic
from model.editor import Editor
from model.editor_stepper import EditorStepper
from model.encoder import Embedder
from model.pretrained import compute_dtype, load_network
from model.reviewer import Reviewer
from model.scorer import Scorer
from model.tuned.bart import TunedBart
from model.tuned.bert import TunedBert, TunedClassifier
from model.tuned.kernels import best_kernel
from model.tuned.layers import Compiler
from model.tuned.native import Native
from model.tuned.stepper import TreeStepper

M = TypeVar("M", Scorer, Editor, Reviewer)


class Reference:
    stepper: Callable[[Editor, str, Tensor, bool], Stepper] = EditorStepper

    def __init__(self, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        self.device, self.dtype, self.arithmetic = device, dtype, f"{device.type} {dtype} {torch.__version__}"
        self.embedder, self.critic = cache(self._embedder), cache(self._critic)  # all attributes share them

    def _embedder(self, name: str) -> Embedder:
        return Embedder(name, load_network(name).to(self.device, self.dtype))

    def _critic(self, name: str) -> Critic:
        return Critic(name, load_network(name, "AutoModelForSequenceClassification").to(self.device, self.dtype))

    def _with(self, weights: Weights, module: M) -> M:
        load_deltas(module, weights)
        merge_adapters(module)
        module.network.to(self.dtype)
        return module.to(self.device).requires_grad_(False)

    def scorer(self, attribute: Attribute, shape: Architecture, weights: Weights) -> Scorer:
        return self._with(weights, Scorer(attribute, shape, load_adapted(shape.scorer_base, shape.scorer_rank)))

    def editor(self, shape: Architecture, weights: Weights) -> Editor:
        assert shape.editor_base
        network = load_adapted(shape.editor_base, shape.editor_rank)
        return self._with(weights, Editor(shape.editor_base, shape.latent_size, network))

    def reviewer(self, attribute: Attribute, shape: Architecture, weights: Weights) -> Reviewer:
        assert shape.critic_base
        network = load_adapted(shape.critic_base, shape.reviewer_rank)
        return self._with(weights, Reviewer(attribute, shape.critic_base, network))


def _portable() -> Compiler:
    from model.tuned.portable import Portable  # 30 MB that the kernel does without

    return Portable()


def _fastest() -> Compiler:
    return Native(kernel, _portable) if (kernel := best_kernel()) else _portable()


class Tuned:
    stepper: Callable[[Editor, str, Tensor, bool], Stepper] = TreeStepper
    device = torch.device("cpu")

    def __init__(self, compiler: Compiler | None = None) -> None:
        self._compiler = compiler = compiler or _fastest()
        self.arithmetic, self.on_kernel = f"cpu int8 {compiler.name}", isinstance(compiler, Native)
        self.embedder = cache(lambda name: Embedder(name, TunedBert(compiler, name)))
        self.critic = cache(lambda name: Critic(name, TunedClassifier(compiler, name)))

    def _with(self, weights: Weights, module: M) -> M:
        load_deltas(module, {name: weight for name, weight in weights.items() if not name.startswith("network.")})
        return module.requires_grad_(False)

    def scorer(self, attribute: Attribute, shape: Architecture, weights: Weights) -> Scorer:
        return self._with(weights, Scorer(attribute, shape, TunedBert(self._compiler, shape.scorer_base, weights)))

    def editor(self, shape: Architecture, weights: Weights) -> Editor:
        assert shape.editor_base
        network = TunedBart(self._compiler, shape.editor_base, weights)
        return self._with(weights, Editor(shape.editor_base, shape.latent_size, network))

    def reviewer(self, attribute: Attribute, shape: Architecture, weights: Weights) -> Reviewer:
        assert shape.critic_base
        network = TunedBert(self._compiler, shape.critic_base, weights)
        return self._with(weights, Reviewer(attribute, shape.critic_base, network))


Networks = Reference | Tuned


def choose_networks(device: torch.device) -> Networks:
    if device.type != "cpu":
        return Reference(device, compute_dtype(device))
    return Reference(device) if os.environ.get("CTVAE_REFERENCE", "").lower() in ("1", "true", "yes", "on") else Tuned()
