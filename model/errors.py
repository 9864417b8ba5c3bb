"""Failures that a user can act on. Each message names the cause.

CtvaeError
├── BaseModelError     a pretrained model cannot be loaded
├── CheckpointError    a checkpoint is missing, damaged or too new
├── DataError          training data cannot be read or is unfit
└── RequestError       a request cannot be served as asked
    └── TooLargeError  it is over a size limit
"""


class CtvaeError(Exception):
    pass


class BaseModelError(CtvaeError):
    pass


class CheckpointError(CtvaeError):
    pass


class DataError(CtvaeError):
    pass


class RequestError(CtvaeError):
    def __init__(self, code: str, message: str, field: str | None = None) -> None:
        super().__init__(code, message, field)
        self.code, self.message, self.field = code, message, field

    def __str__(self) -> str:
        return self.message


class TooLargeError(RequestError):
    pass
