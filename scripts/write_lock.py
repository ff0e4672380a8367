"""Resolve requirements/development.txt into requirements/lock.txt.

`pip freeze` will not do: it also lists the ROS packages inside the wheels, which no index has.
"""

import json
import subprocess
import sys
from pathlib import Path

# What torch brings depends on the machine, and torch pins those versions itself.
UNLOCKED = ("explicit_da_ros", "explicit-da-ros", "nvidia", "cuda", "triton")

if __name__ == "__main__":
    command = (
        "install --quiet --dry-run --ignore-installed --report - --requirement requirements/development.txt"
    )
    report = json.loads(subprocess.check_output([sys.executable, "-m", "pip", *command.split()]))
    found = {entry["metadata"]["name"].lower(): entry["metadata"]["version"] for entry in report["install"]}
    pins = [
        f"{name}=={found[name].partition('+')[0]}\n"
        for name in sorted(found)
        if not name.startswith(UNLOCKED)
    ]
    Path("requirements/lock.txt").write_text("".join(pins))
