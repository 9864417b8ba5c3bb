"""Makes every text that is to be judged."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.progress import Progress

from model.attribute_model import AttributeModel, Encoding
from model.jobs import Options
from model.rewriting import rewrite_sentence
from model.sentences import split_text
from training.evaluation.cases import Case
from training.evaluation.protocol import Protocol, Trial
from training.evaluation.settings import Settings


@dataclass(frozen=True)
class Transfer:
    case: Case
    trial: Trial  # by the paper's protocol
    served: str  # by /rewrite


@dataclass(frozen=True)
class Trials:
    encodings: list[Encoding]  # of every case
    transfers: list[Transfer]
    generated: list[tuple[int, Trial]]  # the side that was asked for, and the result
    grades: list[float]
    ladders: dict[str, list[str]]  # a source's text at each of `grades`

    def texts(self) -> list[str]:
        texts = [text for transfer in self.transfers for text in (transfer.trial.text, transfer.served)]
        texts += [trial.text for _, trial in self.generated]
        return texts + [text for rungs in self.ladders.values() for text in rungs]


def serve(model: AttributeModel, text: str, grades: Sequence[float], settings: Settings) -> list[str]:
    """What /rewrite gives for one grade, and /variants for several."""
    options = Options(decoder=settings.decoder, seed=settings.seed)
    pieces = [
        [outcome.text for outcome in rewrite_sentence(model, piece.text, grades, options)]
        if piece.is_sentence
        else [piece.text] * len(grades)
        for piece in split_text(text)
    ]
    return ["".join(parts) for parts in zip(*pieces, strict=True)]


def run_trials(
    model: AttributeModel, cases: Sequence[Case], target: float, settings: Settings, progress: Progress
) -> Trials:
    """Each case goes to `target` on the other side. Text of a ceiling is only ever lowered, here as in the service."""
    protocol, ceiling = Protocol(model, settings), model.attribute.ceiling
    encodings = [protocol.encode(case.text) for case in progress.track(cases, description="encoding")]
    movable = [
        (case, encoding) for case, encoding in zip(cases, encodings, strict=True) if case.side > 0 or not ceiling
    ]
    transfers = []
    for case, encoding in progress.track(movable, description="style inversion"):
        grade = -case.side * target
        trial = protocol.transfer(case.text, encoding, grade)
        transfers.append(Transfer(case, trial, serve(model, case.text, [grade], settings)[0]))
    sides = [1 if number % 2 and not ceiling else -1 for number in range(len(cases))]
    generated = [
        (side, protocol.generate(side * target, number))
        for number, side in enumerate(progress.track(sides, description="controlled generation"))
    ]
    grades = [grade for grade in model.attribute.grades if grade <= 0 or not ceiling]
    ladders = {
        case.text: serve(model, case.text, grades, settings)
        if settings.decoder == "editor"
        else [protocol.transfer(case.text, encoding, grade).text for grade in grades]
        for case, encoding in progress.track(movable[: settings.ladders], description="ladders")
    }
    return Trials(encodings, transfers, generated, grades, ladders)
