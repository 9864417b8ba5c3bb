"""The editor's decoder over a tree of prefixes.

With VNNI, a pass costs as much in reading the weights as some sixteen tokens cost in arithmetic. Most of a rewrite is
copied, so each pass also reads the source tokens that each beam is likely to copy next; a step whose beams were all
guessed needs no pass. Guesses change the time taken, never the probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from model.editor import Editor
from model.tuned.bart import TunedBart
from model.tuned.layers import Array

GUESSED = 6  # tokens after a copied one; after a new word a guess is wrong too often to pay
LOOK_AHEAD = 6  # source tokens among which a written one counts as copied


@dataclass(eq=False)
class _Prefix:
    token: int
    seen: bytes  # for each place in the store, 1 if it holds this token or one before it
    position: int = 0
    cursor: int = 0  # the place in the source of the token that it would copy next
    place: int = -1  # its own in the store
    children: dict[int, "_Prefix"] = field(default_factory=dict)


class TreeStepper:
    def __init__(self, editor: Editor, source: str, z_s: Tensor, tone: bool) -> None:
        self.network: TunedBart = editor.network
        self.text, (first, self.start), self.end = editor.detokenize, editor.opening, editor.end
        self.source, copyable, self.max_length = editor.read(source)
        prefix, encoder_offset, self.offset = (
            part[0].numpy() for part in editor.conditioner(z_s, torch.tensor([tone]))
        )
        tokens = self.network.embed([self.start, *self.source, self.end])
        embedded = np.concatenate([tokens[:1], prefix, tokens[1:] + encoder_offset])
        length, width = embedded.shape
        embedded += self.network.encoder_positions[:length]
        self.memory = self.network.encode(embedded[None], np.ones((1, length), bool)).reshape(length, -1, 2, width)
        further = np.unique(np.array(copyable, dtype=np.int64))
        further = further[~self.network.is_listed[further]]
        self.vocabulary = np.concatenate([self.network.shortlist, further])
        self.further = self.network.output_vectors(further)
        self.store = np.empty((128, *self.memory.shape[1:]), np.float32)  # each token's keys and values
        self.successors: list[tuple[Array, Array]] = []
        self.unread: list[_Prefix] = []
        self.beams = [self._queue(_Prefix(first, b""))]

    def _queue(self, prefix: _Prefix) -> _Prefix:
        prefix.place = len(self.successors) + len(self.unread)
        prefix.seen = prefix.seen.ljust(prefix.place, b"\0") + b"\1"
        self.unread.append(prefix)
        return prefix

    def _extend(self, parent: _Prefix, token: int) -> _Prefix:
        ahead = self.source[parent.cursor : parent.cursor + LOOK_AHEAD]
        child = parent.children[token] = _Prefix(token, parent.seen, parent.position + 1, parent.cursor)
        if token in ahead:
            child.cursor += ahead.index(token) + 1
        return self._queue(child)

    def _guess(self, prefix: _Prefix, parent: _Prefix) -> None:
        length = len(self.source) if prefix.token == self.start else GUESSED * (prefix.cursor > parent.cursor)
        for token in self.source[prefix.cursor : prefix.cursor + length]:
            prefix = self._extend(prefix, token)

    def _read(self, count: int) -> None:
        unread, self.unread, total = self.unread, [], len(self.successors) + len(self.unread)
        while total > len(self.store):
            self.store = np.concatenate([self.store, np.empty_like(self.store)])
        seen = np.frombuffer(b"".join(prefix.seen.ljust(total, b"\0") for prefix in unread), bool).reshape(-1, total)
        positions = self.network.decoder_positions[[prefix.position for prefix in unread]]
        embedded = self.network.embed([prefix.token for prefix in unread]) + self.offset + positions
        log_probs, places = self.network.decode(
            embedded, seen, self.store[:total], self.memory, self.further, min(count, len(self.vocabulary))
        )
        self.successors += zip(log_probs, self.vocabulary[places], strict=True)

    def step(self, tokens: Sequence[int], parents: Sequence[int], count: int) -> tuple[Array, Array]:
        beams = []
        for token, parent in zip(tokens, (self.beams[index] for index in parents), strict=True):
            if token not in parent.children:
                child = self._extend(parent, token)
                if self.network.guesses:
                    self._guess(child, parent)
            beams.append(parent.children[token])
        self.beams = beams
        if self.unread:
            self._read(count)
        log_probs, options = zip(*(self.successors[beam.place] for beam in beams), strict=True)
        return np.array(log_probs), np.array(options)
