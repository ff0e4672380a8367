"""Where a recording keeps its tracks: tracks/PLACE/NAME.csv, beside their map tracks/PLACE.xodr."""

from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged
from explicit_da_ros.recordings.csv_output import write_csv
from explicit_da_ros.recordings.tracks import Tracks


class TrackFolder:
    def __init__(self, recording: Path, place: str) -> None:
        self._folder = recording / "tracks" / place
        self._map = recording / "tracks" / f"{place}.xodr"

    def holds(self, name: str) -> bool:
        return (self._folder / f"{name}.csv").exists()

    def keep_map(self, opendrive: str) -> None:
        content = opendrive.encode()
        if not self._map.exists():
            with staged(self._map) as draft:
                draft.write_bytes(content)
        elif self._map.read_bytes() != content:
            raise InputError(f"{self._map} is another map than the one being recorded; choose a new folder")

    def add(self, name: str, tracks: Tracks) -> None:
        columns = [tracks.time.round(6), tracks.ids, *tracks.position.round(4).T, tracks.yaw.round(5)]
        with staged(self._folder / f"{name}.csv") as draft:
            rows = zip(*(column.tolist() for column in columns), strict=True)
            write_csv(draft, ("time", "id", "x", "y", "z", "yaw"), rows)
