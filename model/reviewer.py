"""A critic trained on verdicts: how likely a reader is to find each kind of fault in a rewrite."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import torch
from tokenizers import Encoding
from torch import Tensor, nn

from model.config import Attribute
from model.critic import MAX_TOKENS
from model.encoder import mean_pool
from model.faults import FAULTS, Review
from model.pretrained import load_tokenizer, pad


def _marks(pair: Encoding) -> list[int]:
    """For each token: 0 special, 1 and 2 kept and changed in the source, 3 and 4 the same in the rewrite."""
    sides = [[i for i, side in enumerate(pair.sequence_ids) if side == wanted] for wanted in (0, 1)]
    pieces = [token.lower().removeprefix("ġ") for token in pair.tokens]
    marks = [0 if side is None else 2 * side + 2 for side in pair.sequence_ids]
    source, rewrite = ([pieces[i] for i in side] for side in sides)
    for a, b, size in SequenceMatcher(None, source, rewrite, autojunk=False).get_matching_blocks():
        for i in (*sides[0][a : a + size], *sides[1][b : b + size]):
            marks[i] -= 1
    return marks


class Reviewer(nn.Module):
    def __init__(self, attribute: Attribute, name: str, network: Any) -> None:
        super().__init__()
        self.network, self.tokenizer = network, load_tokenizer(name, MAX_TOKENS)
        self.grades, width = attribute.grades, network.config.hidden_size
        self.marks = nn.Parameter(torch.zeros(5, width))
        self.head = nn.Linear(3 * width, len(FAULTS) + len(attribute.grades))

    def forward(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """(pairs, outputs): what `at_grades` reads, so that one pass serves every grade."""
        rows = [self.tokenizer.encode(*pair) for pair in pairs]
        ids, mask = pad([row.ids for row in rows], 0, self.marks.device)
        marks, _ = pad([_marks(row) for row in rows], 0, self.marks.device)
        embedded = self.network.get_input_embeddings()(ids)
        embedded = embedded + nn.functional.embedding(marks, self.marks).to(embedded.dtype)
        states = self.network(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        changed = (mean_pool(states, (marks == mark) | (mask & (marks == 0))) for mark in (2, 4))
        outputs: Tensor = self.head(torch.cat([states[:, 0].float(), *changed], dim=-1))
        return outputs

    def review(self, source: str, rewrite: str) -> Review:
        logits = at_grades(self([(source, rewrite)]), torch.tensor(self.grades, device=self.marks.device))
        surprises = nn.functional.softplus(-logits)
        return Review._make([*surprises[0, :-1].tolist(), surprises[:, -1].tolist()])


def at_grades(outputs: Tensor, grades: Tensor) -> Tensor:
    """(pairs, faults): the logit that a rewrite is free of each fault, if it is free of the graver ones."""
    shared, by_grade = outputs[:, : len(FAULTS)], outputs[:, len(FAULTS) :]
    scale = torch.arange(by_grade.shape[1], device=outputs.device) - by_grade.shape[1] // 2
    nearness = (1 - (scale - grades[:, None]).abs()).relu()
    return shared + nn.functional.pad((nearness * by_grade).sum(-1, keepdim=True), (len(FAULTS) - 1, 0))
