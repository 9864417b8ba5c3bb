"""Puts the compiled kernel into the wheel, where it can be built."""

import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = runpy.run_path(str(Path(self.root, "model/tuned/kernel_build.py")))["build"]()
        if library and version != "editable":
            build_data["force_include"][str(library)] = f"model/tuned/{library.name}"
            build_data |= {"pure_python": False, "tag": f"py3-none-{sysconfig.get_platform().replace('-', '_')}"}
