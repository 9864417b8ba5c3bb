"""The classifier of the selection step: a regression from a sentence to its grade."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from model.config import Architecture, Attribute
from model.encoder import MAX_TOKENS, mean_pool
from model.pretrained import load_tokenizer, pad


class Scores(NamedTuple):
    score: Tensor  # (batch,) the grade before calibration
    reported: Tensor  # (batch,) logit that the sentence reports a fact and is no opinion
    states: Tensor  # (batch, width)


def _letter_case(piece: str) -> int:
    if piece == piece.lower():
        return 0
    return 2 if len(piece) > 1 and piece.isupper() else 1


class Scorer(nn.Module):
    def __init__(self, attribute: Attribute, architecture: Architecture, network: Any) -> None:
        super().__init__()
        self.attribute, self.network = attribute, network
        self.tokenizer = load_tokenizer(architecture.scorer_base, MAX_TOKENS)
        self.width: int = self.network.config.hidden_size
        # The base model is uncased, yet capitals are a main cue of formality.
        self.letter_case = nn.Parameter(torch.zeros(3, self.width))
        self.head = nn.Linear(self.width, 2)

    def forward(self, texts: Sequence[str]) -> Scores:
        device = self.letter_case.device
        rows = [self.tokenizer.encode(text) for text in texts]
        ids, mask = pad([row.ids for row in rows], 0, device)
        embedded = self.network.get_input_embeddings()(ids)
        if self.attribute.restyles:
            spans = zip(texts, (row.offsets for row in rows), strict=True)
            cases, _ = pad([[_letter_case(text[a:b]) for a, b in row] for text, row in spans], 0, device)
            embedded = embedded + nn.functional.embedding(cases, self.letter_case).to(embedded.dtype)
        states = mean_pool(self.network(inputs_embeds=embedded, attention_mask=mask).last_hidden_state, mask)
        score, reported = self.head(states).unbind(-1)
        return Scores(score * self.attribute.max_grade, 4 * reported, states)
