import csv
import json
from itertools import count
from types import SimpleNamespace

import pytest


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def replay(cli, tmp_path):
    """Run `explicit-da replay`, without the report unless asked, and return what it wrote."""
    numbers = count()

    def run(*arguments, status=0):
        out = tmp_path / f"out{next(numbers)}"
        done = cli("replay", "--out", out, "--no-report", *arguments)
        assert done.returncode == status, done.stderr
        if not out.exists():
            return done
        tables = {path.stem: read_rows(path) for path in out.glob("*.csv")}
        metrics = json.loads((out / "metrics.json").read_text())
        return SimpleNamespace(out=out, metrics=metrics, stdout=done.stdout, stderr=done.stderr, **tables)

    return run
