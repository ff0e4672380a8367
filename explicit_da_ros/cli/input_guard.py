"""Keeps every command's `--overwrite` away from its own inputs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from explicit_da_ros.errors import InputError


def sparing_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, refusing an `out` that is or holds another of its paths."""

    @functools.wraps(command)
    def guarded(**options: Any) -> Any:
        if options.get("overwrite") and options.get("out"):
            out = options["out"].resolve()
            for given in (value for name, value in options.items() if name != "out"):
                for path in given if isinstance(given, list) else [given]:
                    if isinstance(path, Path) and path.exists() and path.resolve().is_relative_to(out):
                        raise InputError(f"--out would replace the input {path}; choose a new name")
        return command(**options)

    return guarded
