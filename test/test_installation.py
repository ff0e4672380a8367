import os
import shutil
import subprocess

import pytest


@pytest.mark.skipif("AMENT_PREFIX_PATH" not in os.environ, reason="needs make's environment, or colcon's")
def test_the_command_and_the_nodes_are_on_the_path():
    assert shutil.which("lane_change_node") and shutil.which("collision_node")
    assert b"lane-change" in subprocess.check_output(["explicit-da", "--help"])
