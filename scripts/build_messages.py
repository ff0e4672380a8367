"""Generate the message packages that have no wheels, into the running virtual environment."""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from explicit_da_ros.recordings.message_types import DEFINITIONS

PREFIX = Path(sys.prefix)

PACKAGE_XML = """\
<?xml version="1.0"?>
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>Generated from the wire layouts in explicit_da_ros</description>
  <maintainer email="maintainers@example.org">explicit_da_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.16)
project({name})
foreach(package ament_cmake rosidl_default_generators {needs})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {needs})
ament_package()
"""


def blank_builder_paths() -> None:
    """The wheels name include folders that exist only on the machine that built them."""
    for export in PREFIX.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        export.write_text(re.sub(r'/opt/python/[^;"]*;?', "", export.read_text()))


def write_package(folder: Path, messages: dict[str, str]) -> None:
    (folder / "msg").mkdir(parents=True)
    for message, text in messages.items():
        (folder / "msg" / f"{message}.msg").write_text(text)
    needs = set(re.findall(r"^(\w+)/", "\n".join(messages.values()), re.MULTILINE)) - {folder.name}
    files = " ".join(f"msg/{message}.msg" for message in messages)
    (folder / "package.xml").write_text(PACKAGE_XML.format(name=folder.name))
    cmake_lists = CMAKE_LISTS.format(name=folder.name, needs=" ".join(sorted(needs)), files=files)
    (folder / "CMakeLists.txt").write_text(cmake_lists)


def build(folder: Path) -> None:
    environment = {**os.environ, "AMENT_PREFIX_PATH": str(PREFIX), "CMAKE_PREFIX_PATH": str(PREFIX)}
    options = [
        f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
    ]
    for command in (
        ["cmake", "-S", ".", "-B", "build", *options],
        ["cmake", "--build", "build", "--target", "install", "--parallel", str(os.cpu_count())],
    ):
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}\ncould not generate {folder.name}")


def main() -> None:
    packages: dict[str, dict[str, str]] = defaultdict(dict)
    for full_name, text in DEFINITIONS.items():
        package, _, message = full_name.split("/")
        packages[package][message] = text
    blank_builder_paths()
    with tempfile.TemporaryDirectory() as scratch:
        for package, messages in packages.items():
            print(f"generating {package}", flush=True)
            write_package(Path(scratch, package), messages)
            build(Path(scratch, package))


if __name__ == "__main__":
    main()
