"""The real service, supervisor and workers around an engine that needs no models. Run it as a script.

The engine upper-cases text, and misbehaves on sentences that ask it to. Files in $STAND_IN steer it:

    hold       while it exists, a batch with a sentence that starts with "Hold" does not end
    loading    while it exists, warming up does not end
    overlap    it takes two batches at once, as the kernel's engine does
    broken     loading fails
    batches    written by the engine: a line for each batch, as it starts
"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

from model.catalog import read_document
from model.errors import CheckpointError, CtvaeError
from model.jobs import Encode, Generate, Outcome, Score


class OutOfMemoryError(RuntimeError):
    """Named as torch's is."""


class AcceleratorError(RuntimeError):
    """Named as torch's is."""


class StandIn:
    def __init__(self, checkpoints, device, threads):
        self.folder = Path(os.environ["STAND_IN"])
        if (self.folder / "broken").exists():
            raise CheckpointError("the stand-in is broken")
        print("libraries print things")
        self.facts = {"pid": os.getpid(), "device": device, "threads": threads}
        self.batches_at_once = 2 if (self.folder / "overlap").exists() else 1
        self.identities = {
            name: f"{name}@{read_document(found.folder)['checksum'][:8]}" for name, found in checkpoints.items()
        }

    def warm_up(self):
        self._wait_while("loading")

    def run(self, jobs):
        sentences = [getattr(job, "sentence", "") for job in jobs]
        with (self.folder / "batches").open("a") as batches:
            batches.write(json.dumps(self.facts | {"sentences": sentences}) + "\n")
        if any(sentence.startswith("Hold") for sentence in sentences):
            self._wait_while("hold")
        if "Die." in sentences:
            os._exit(3)
        if "Raise." in sentences:
            raise ValueError("cannot take Raise.")
        if "Enormous." in sentences or sum(sentence.startswith("Big") for sentence in sentences) > 2:
            return [OutOfMemoryError() for _ in jobs]
        return list(map(self._answer, jobs, sentences))

    def _wait_while(self, name):
        while (self.folder / name).exists():
            time.sleep(0.01)

    def _answer(self, job, sentence):
        match job:
            case _ if sentence.startswith("Fail"):
                return RuntimeError(f"cannot take {sentence}")
            case _ if sentence == "Spoil.":
                return AcceleratorError()
            case Score():
                return 0.0, len(sentence)
            case Encode():
                return [0.0], [1.0]
            case Generate():
                return f"Sentence {job.seed}.", job.grade, "rewritten"
            case _ if sentence == "Miss.":
                return [Outcome(sentence, "approximate", "grade_not_reached", 0, 0, 1, 1) for _ in job.grades]
        return [Outcome(sentence.upper(), "rewritten", None, 0, grade - 0.5, 1, 1) for grade in job.grades]


if __name__ == "__main__":
    import stand_in  # a worker can find the class only under this name

    from app.runner import serve
    from app.settings import Settings

    try:
        asyncio.run(serve(Settings(), stand_in.StandIn))
    except CtvaeError as error:
        sys.exit(f"error: {error}")
