"""Data-parallel training: the processes that `torchrun` starts, or one process alone.

Every process draws the same batches from the same seed. Only the first reads and writes the run's files.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from model.errors import CtvaeError, DataError

PATIENCE = timedelta(hours=12)  # the others wait while the first encodes a whole corpus
T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, batch: Sequence[T], terms: Callable[[T], int] = lambda _: 1) -> tuple[list[T], float]:
        """This process's items, and the weight that makes the average of the shares' mean losses the batch's.

        `terms` counts an item's terms in that mean.
        """
        own = list(batch[self.rank :: self.size])
        return own or [batch[0]], self.size * sum(map(terms, own)) / sum(map(terms, batch))

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, with one exchange for all of them."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))

    def once(self, work: Callable[[], T]) -> T:
        """The first process does `work`; all get its result, or its refusal."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None, None]
        if self.leads:
            try:
                outcome[0] = work()
            except CtvaeError as error:
                outcome[1] = str(error)
        distributed.broadcast_object_list(outcome)
        if outcome[1] is not None:
            raise DataError(outcome[1])
        result: T = outcome[0]
        return result


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    """On CUDA, this also gives the process its own GPU."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team()
        return
    if device.type == "cuda":
        place, count = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
        if place >= count:
            raise CtvaeError(f"each process needs a GPU of its own: give torchrun --nproc-per-node {count} or fewer")
        torch.cuda.set_device(place)
    try:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    except ValueError as error:
        raise CtvaeError(f"WORLD_SIZE asks for several processes; start them with torchrun ({error})") from error
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
