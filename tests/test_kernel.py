"""Building kernel.c, choosing among its builds, and their products."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from model import networks
from model.config import Architecture
from model.networks import Tuned
from model.tuned import kernel_build, kernels, native
from model.tuned.kernel_build import INSTRUCTIONS, library_name
from model.tuned.kernels import Kernel, supported_instructions
from model.tuned.portable import Portable

RUNNABLE = supported_instructions() if shutil.which("cc") else []
can_run = pytest.mark.skipif(not RUNNABLE, reason="needs Linux, a C compiler and AVX2")


@pytest.fixture(params=RUNNABLE)
def kernel(request):
    return Kernel(request.param)


@can_run
def test_installing_builds_the_kernel_and_the_cpu_uses_its_fastest():
    assert f"kernel-{RUNNABLE[0]}" in Tuned().arithmetic


def test_without_a_compiler_the_build_goes_on(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    assert kernel_build.build(tmp_path) == []


@can_run
def test_a_compiler_that_knows_no_vnni_still_builds_for_avx2(monkeypatch, tmp_path):
    monkeypatch.setitem(INSTRUCTIONS, "avx512", ("-munknown",))
    assert [path.name for path in kernel_build.build(tmp_path)] == [library_name("avx2")]


@can_run
@pytest.mark.parametrize("content", [None, b"cut short"])
def test_without_a_sound_kernel_the_portable_engine_serves_and_says_so(monkeypatch, tmp_path, caplog, content):
    for instructions in INSTRUCTIONS if content else ():
        (tmp_path / library_name(instructions)).write_bytes(content)
    monkeypatch.setattr(kernels, "SOURCE", tmp_path / "kernel.c")
    monkeypatch.setattr(networks, "best_kernel", kernels.best_kernel.__wrapped__)
    assert "onnxruntime" in Tuned().arithmetic
    assert "install a C compiler" in caplog.text


@pytest.mark.skipif(not (kernel_build.HAS_KERNEL and shutil.which("cc")), reason="needs x86 Linux and a C compiler")
def test_a_wheel_holds_every_kernel_and_names_its_platform(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-nwo", tmp_path, Path(__file__).parents[1]], check=True)
    (wheel,) = tmp_path.glob("*-linux_x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert {name for name in names if name.endswith(".so")} == set(map(library_name, INSTRUCTIONS))
    assert names >= {path.name for path in kernel_build.SOURCE.parent.glob("*.[ch]")}  # their hash names a library


@pytest.mark.parametrize("count", [*range(1, 14), 25, 97, 200])
def test_the_kernel_multiplies_each_row_by_itself(kernel, count):
    chance = torch.Generator().manual_seed(0)
    weight, bias, rows = (torch.randn(shape, generator=chance) for shape in ((40, 48), (40,), (200, 48)))
    rows[1], rows[2], rows[3] = 0, 7, 1000 * rows[3]
    linear, rows = native.Linear(kernel, weight, bias), rows[:count]
    together = linear(rows)
    assert torch.equal(together, torch.cat([linear(row[None]) for row in rows]))
    assert ((together[:, :40] - rows @ weight.T - bias).abs() <= 0.12 * rows.abs().amax(1, keepdim=True)).all()


def test_sums_are_exact_at_the_ends_of_8_bits(kernel):
    chance = torch.Generator().manual_seed(0)
    weight, rows = torch.randint(-127, 128, (32, 256), generator=chance), torch.randint(255, (5, 256), generator=chance)
    weight[:, 0], weight[1], weight[2], rows[:, 0], rows[1] = 127, 127, -127, 254, 254  # every scale is then 1
    product = native.Linear(kernel, weight.float(), torch.zeros(32))(rows.float())
    assert torch.equal(product, (rows @ weight.T).float())


def test_a_helping_thread_changes_no_output(kernel, monkeypatch):
    embedder = Tuned(native.Native(kernel, Portable)).embedder(Architecture().embedder_base)
    texts, run = ["Fine.", "The parcel came on time. " * 12], kernel.library.run
    alone = embedder(texts)
    monkeypatch.setattr(kernel.library, "run", lambda *arguments: run(*arguments[:-1], True))
    assert all(torch.equal(embedder(texts), alone) for _ in range(20))
