import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# DDS multicasts by default, and a test's brake command must never reach a real vehicle.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)

# A shell's background job ignores Ctrl-C, and so would the processes that the tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of outside data. A test that uses it skips where it is absent."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `explicit-da` in this process, and return its status and output as `subprocess.run` would."""
    from explicit_da_ros.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["explicit-da", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        if isinstance(code, str):
            code, err = 1, err + code
        return subprocess.CompletedProcess(arguments, code or 0, out, err)

    return run


@pytest.fixture
def probe():
    """A ROS node for the test's own use, alone in a DDS domain on loopback."""
    from ros_harness import Probe

    from explicit_da_ros.nodes.processes import private_domain

    with private_domain() as context, closing(Probe(context)) as opened:
        yield opened


@pytest.fixture
def carla_server(monkeypatch):
    """The stand-in that `carla.Client` connects to during the test."""
    carla = pytest.importorskip("carla")
    from carla_double import Server

    server = Server()
    monkeypatch.setattr(carla, "Client", server.client)
    return server
