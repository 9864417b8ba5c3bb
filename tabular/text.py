"""From a file's bytes to its lines, without holding it in memory."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from tabular.errors import TableError

_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF-")
_UNDECODED = re.compile("[\udc80-\udcff]")  # what surrogateescape leaves of a byte
_OTHER_SCRIPT = re.compile("[\udcc0-\udcff]{4}")  # Western words never hold four accented letters in a row


class TextFile:
    """A text file, gzipped or not, that can be read any number of times."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        with self._reading():
            self._piped = None if path.is_file() else path.read_bytes()
            with self._bytes() as stream:
                start = stream.read(8)
        if start.startswith(_NOT_TEXT):
            raise TableError(path, None, "it is a workbook or another binary file; save it as CSV")
        self.encoding = encoding or json.detect_encoding(start)  # by the BOM, or by where the zero bytes are
        if self.encoding == "utf-8" and not encoding and self._is_windows_1252():
            self.encoding = "cp1252"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            raise TableError(self.path, None, f"cannot read it: {getattr(error, 'strerror', None) or error}") from error

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as stream:
            zipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if zipped else stream

    def _decoded(self) -> Iterator[tuple[int, str]]:
        number = 0
        try:
            with (
                self._reading(),
                self._bytes() as stream,
                io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="") as text,
            ):
                for number, line in enumerate(text, 1):
                    yield number, line
        except LookupError as error:
            raise TableError(self.path, None, f"--encoding {self.encoding} is not a known encoding") from error
        except UnicodeError as error:
            cause = f"after {number} lines it is cut short or not {self.encoding.upper()}; save it again as UTF-8"
            raise TableError(self.path, None, cause) from error

    def _is_windows_1252(self) -> bool:
        """Not UTF-8 anywhere. A file that is UTF-8 in places is damaged, and `lines` says where."""
        undecoded = False
        for _, line in self._decoded():
            if not line.isascii():
                if not _UNDECODED.search(line) or _OTHER_SCRIPT.search(line):
                    return False
                undecoded = True
        return undecoded

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and the line with its ending."""
        for number, line in self._decoded():
            if not line.isascii() and _UNDECODED.search(line):
                name = self.encoding.upper().removesuffix("-SIG")
                cause = f"it is not {name}; save the whole file as UTF-8, or name its encoding with --encoding"
                raise TableError(self.path, number, cause)
            yield number, line.lstrip("\ufeff")  # joined files have a BOM at each seam
