"""Which devices and how many cores the workers get, found without importing torch here."""

import ctypes
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from model.errors import CtvaeError


def default_devices() -> tuple[str, ...]:
    """Every CUDA device that torch can use, else the CPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ("cpu",)
    # A driver is not enough: torch may be a CPU build. Only torch knows, so ask it in a process that then ends.
    probe = subprocess.run(
        [sys.executable, "-P", "-c", "import torch; print(torch.cuda.device_count())"], capture_output=True, text=True
    )
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2]
        raise CtvaeError(f"cannot count the CUDA devices ({cause}); name the devices in CTVAE_DEVICES")
    return tuple(f"cuda:{index}" for index in range(int(probe.stdout.split()[-1]))) or ("cpu",)


def _quotas(root: Path) -> Iterator[float]:
    """In cores: the limit of this process's cgroup and of each above it, for cgroups v2 and v1."""
    mount = root / "sys/fs/cgroup"
    groups = [Path()]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                groups += [own, *own.parents]
    for group in groups:
        with suppress(OSError, ValueError):  # "max" is no limit
            quota, period = (mount / group / "cpu.max").read_text().split()
            yield int(quota) / int(period)
        with suppress(OSError, ValueError):  # and here -1 is
            quota, period = ((mount / "cpu" / group / f"cpu.cfs_{name}_us").read_text() for name in ("quota", "period"))
            if int(quota) > 0:
                yield int(quota) / int(period)


def usable_cores(root: Path = Path("/")) -> int:
    """What the container allows. `os.cpu_count` gives the host's cores, and threads sized to it are throttled."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min([cores, *_quotas(root)]))


def default_threads(workers: int = 1) -> int:
    """For each worker. OMP_NUM_THREADS is how torch is usually told, so it counts here too."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdecimal() else usable_cores() // workers)
