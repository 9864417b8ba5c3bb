"""Puts the compiled kernels into the wheel, where they can be built."""

import runpy
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        script, self._scratch = Path(self.root, "model/tuned/kernel_build.py"), TemporaryDirectory()
        editable = version == "editable"
        libraries = runpy.run_path(str(script))["build"](script.parent if editable else Path(self._scratch.name))
        if libraries and not editable:
            build_data["force_include"] |= {str(library): f"model/tuned/{library.name}" for library in libraries}
            build_data |= {"pure_python": False, "tag": f"py3-none-{sysconfig.get_platform().replace('-', '_')}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
