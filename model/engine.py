"""The one interface between the service and the models: a batch of jobs in, their results out."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from model.attribute_model import AttributeModel
from model.catalog import Located
from model.jobs import Encode, Generate, Job, Options, Rewrite, Score
from model.masking import Masked
from model.networks import Tuned, choose_networks
from model.rewriting import generate_sentence, rewrite_sentence, score_sentence
from model.tuned.sharing import Cores
from model.tuned.threads import Lanes
from model.tuned.weights import return_memory

WARM_UP = "The parcel arrived on time, but the box was damn ugly."
JOBS_FOR_A_CORE = 4
MOST_JOBS = 16  # one interpreter keeps no more of them busy


class Engine:
    def __init__(self, checkpoints: Mapping[str, Located], device: str, threads: int | None = None) -> None:
        """device: "cpu" or "cuda:N"; threads: how many CPU cores it may use"""
        if threads:
            torch.set_num_threads(threads)
        networks = choose_networks(torch.device(device))
        self.models: dict[str, AttributeModel] = {}
        for name, found in checkpoints.items():
            self.models[name] = AttributeModel(found.folder, networks)
            return_memory()
        self.identities = {name: model.id for name, model in self.models.items()}
        # An 8-bit network runs without the interpreter's lock.
        cores = torch.get_num_threads()
        self._lanes, self.batches_at_once = None, 1
        if isinstance(networks, Tuned):
            if networks.on_kernel:  # a job joins those that are running, and waits for no batch to end
                self.batches_at_once = min(JOBS_FOR_A_CORE * cores, MOST_JOBS)
            self._lanes = Lanes(self.batches_at_once, Cores(cores)) if networks.on_kernel else Lanes(cores)
            torch.set_num_threads(1)  # what is left to torch is tiny, and its idle threads would spin

    def warm_up(self) -> None:
        """Pay now for whatever is set up on first use."""
        for name in self.models:
            self._answer(Rewrite(name, WARM_UP, (-1.0,), Options()))

    def run(self, jobs: Sequence[Job[Any]]) -> list[Any]:
        """A failed job's place holds its exception. No result depends on the rest of the batch."""
        side_by_side = self.batches_at_once > 1 or len(jobs) > 1
        return list((self._lanes.map if self._lanes and side_by_side else map)(self._attempt, jobs))

    def _attempt(self, job: Job[Any]) -> Any:
        try:
            return self._answer(job)
        except Exception as error:
            return error

    @torch.inference_mode()
    def _answer(self, job: Job[Any]) -> Any:
        model = self.models[job.attribute]
        match job:
            case Rewrite():
                return rewrite_sentence(model, job.sentence, job.grades, job.options)
            case Generate():
                return generate_sentence(model, job.grade, job.decoder, job.seed, job.avoid)
            case Score():
                return score_sentence(model, job.sentence)
            case Encode():
                encoding = model.encode(Masked(job.sentence).plain)
                return encoding.z_s[0].tolist(), encoding.z_f[0].tolist()
        raise TypeError(f"unknown job {type(job).__name__}")
