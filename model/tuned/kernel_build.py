"""Compiles kernel.c. The package's build runs this file by itself, so it imports only the standard library."""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("kernel.c")
LIBRARY = SOURCE.with_name(f"kernel-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:8]}.so")  # never a stale one
FLAGS = ("-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-mavx512f", "-mavx512vnni", "-mfma")
HAS_KERNEL = (sys.platform, platform.machine()) == ("linux", "x86_64")


def build(folder: Path) -> Path | None:
    """None where it cannot be built; the service then uses ONNX Runtime."""
    if not HAS_KERNEL:
        return None
    partial, compiler = folder / "kernel-partial.so", shlex.split(os.environ.get("CC", "cc"))
    try:
        subprocess.run([*compiler, *FLAGS, "-o", str(partial), str(SOURCE), "-lm"], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"ctvae will run without its AVX-512 kernel: {error}", file=sys.stderr)
        return None
    return partial.replace(folder / LIBRARY.name)
