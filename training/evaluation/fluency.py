"""Perplexity under a language model."""

from collections.abc import Iterable

import torch
from rich.progress import Progress
from torch import nn

from model.pretrained import load_network, load_tokenizer, pad
from training.evaluation.measures import detokenise

LANGUAGE_MODEL = "distilbert/distilgpt2"
MAX_TOKENS = 128
BATCH = 8  # the logits take 0.2 MB a token


class Fluency:
    def __init__(self, device: torch.device) -> None:
        self.tokenizer, self.device = load_tokenizer(LANGUAGE_MODEL, MAX_TOKENS), device
        self.network = load_network(LANGUAGE_MODEL, "AutoModelForCausalLM").to(device)

    @torch.inference_mode()
    def perplexities(self, texts: Iterable[str], progress: Progress) -> dict[str, float]:
        """Of each text that is not empty."""
        ordered = sorted(set(texts) - {""}, key=lambda text: (len(text), text))
        start, found = self.network.config.bos_token_id, dict[str, float]()
        for first in progress.track(range(0, len(ordered), BATCH), description="fluency"):
            batch = ordered[first : first + BATCH]
            rows = [[start, *self.tokenizer.encode(detokenise(text)).ids] for text in batch]
            ids, real = pad(rows, start, self.device)
            logits = self.network(ids[:, :-1], attention_mask=real[:, :-1], use_cache=False).logits
            losses = nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none")
            means = (losses.view(len(batch), -1) * real[:, 1:]).sum(1) / real[:, 1:].sum(1)
            found.update(zip(batch, means.exp().tolist(), strict=True))
        return found
