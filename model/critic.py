"""A frozen entailment model that notices a reversed fact."""

from functools import cache
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification

from model.packed import for_inference
from model.pretrained import load_network, load_tokenizer


class Verdict(NamedTuple):
    entailment: float
    contradiction: float


class Critic:
    def __init__(self, name: str, device: torch.device) -> None:
        self.tokenizer = load_tokenizer(name)
        self.network = load_network(name, AutoModelForSequenceClassification)
        for_inference(self.network, device)

    def __call__(self, premise: str, claim: str) -> Verdict:
        tokens = self.tokenizer(premise, claim, truncation=True, max_length=512, return_tensors="pt")
        chances = self.network(**tokens.to(self.network.device)).logits[0].float().softmax(-1).tolist()
        return Verdict(*(chances[self.network.config.label2id[label]] for label in Verdict._fields))


shared_critic = cache(Critic)
