"""Compiles kernel.c. The package's build runs this file by itself, so it imports only the standard library."""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("kernel.c")
FLAGS = ("-O2", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic", "-mfma")
INSTRUCTIONS = {"avx512": ("-mavx512f", "-mavx512vnni"), "avx2": ("-mavx2",)}  # the fastest first
HAS_KERNEL = (sys.platform, platform.machine()) == ("linux", "x86_64")


def library_name(instructions: str) -> str:
    """It holds a hash of the sources, so that a stale library is never loaded."""
    sources = b"".join(path.read_bytes() for path in sorted(SOURCE.parent.glob("*.[ch]")))
    return f"kernel-{instructions}-{hashlib.sha256(sources).hexdigest()[:8]}.so"


def build(folder: Path) -> list[Path]:
    """The libraries that could be built. Without one for its CPU, the service uses ONNX Runtime."""
    partial, compiler, built = folder / "kernel-partial.so", shlex.split(os.environ.get("CC", "cc")), []
    for instructions, flags in INSTRUCTIONS.items() if HAS_KERNEL else ():
        try:
            subprocess.run([*compiler, *FLAGS, *flags, "-o", str(partial), str(SOURCE), "-lm"], check=True)
            built.append(partial.replace(folder / library_name(instructions)))
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"ctvae will run without its {instructions} kernel: {error}", file=sys.stderr)
    return built
