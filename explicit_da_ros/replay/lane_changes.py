"""One lane-change model over one recording."""

from dataclasses import dataclass, field

import numpy as np

from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.labels import UNKNOWN
from explicit_da_ros.lane_change.predictor import LaneChangePredictor, Verdicts
from explicit_da_ros.lane_change.scoreboard import Event, Scoreboard
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.replay.events import EventLog, Worst
from explicit_da_ros.replay.models import Model
from explicit_da_ros.replay.timeline import Clock, Timeline
from explicit_da_ros.road.lane_map import LaneMap

LATE = 0.3  # s of lead, below which a crossing is shown among the misses


@dataclass(frozen=True)
class Case:
    recording: str
    event: Event
    drive: Drive


@dataclass
class LaneChangeScore:
    """A model's results over all recordings."""

    model: Model
    board: Scoreboard
    misses: Worst[Case] = field(default_factory=Worst)
    false_alarms: Worst[Case] = field(default_factory=Worst)


class LaneChangeRun:
    """`board` scores this recording alone. It may be the model's own, if there is no other recording."""

    def __init__(self, score: LaneChangeScore, board: Scoreboard, recording: str, log: EventLog) -> None:
        self.score, self.board, self._recording, self._log = score, board, recording, log
        self.timeline = Timeline(
            "messages", "objects", "judged", "predicted crossing", "missed crossing", "false alarm"
        )
        self._clock = Clock()
        self._predictor: LaneChangePredictor | None = None

    def use_map(self, lane_map: LaneMap) -> None:
        if self._predictor is None or self._predictor.lane_map is not lane_map:
            model = self.score.model
            self.finish()
            self._predictor = LaneChangePredictor(
                lane_map, model.path, model.device, model.threads, self._take
            )

    def update(self, objects: Objects) -> Verdicts:
        assert self._predictor
        if self._clock.jumps_to(objects.time):
            self.finish()  # every vehicle starts anew anyway, and the old drives belong on the old clock
        elapsed = self._clock.advance(objects.time)
        verdicts = self._predictor.update(objects)
        self.timeline.add("messages", elapsed)
        self.timeline.add("objects", elapsed, len(objects.ids))
        self.timeline.add("judged", elapsed, int(np.count_nonzero(verdicts.decisions != UNKNOWN)))
        return verdicts

    def finish(self) -> None:
        if self._predictor:
            self._predictor.reset()

    def _take(self, drive: Drive) -> None:
        if self.board is not self.score.board:
            self.score.board.add(drive)
        for event in self.board.add(drive):
            case = Case(self._recording, event, drive)
            if event.kind == "false alarm":
                self.score.false_alarms.offer(event.seconds, case)
                outcome = "false alarm"
            else:
                if event.seconds < LATE:
                    self.score.misses.offer(-event.seconds, case)
                outcome = "predicted crossing" if event.seconds else "missed crossing"
            self.timeline.add(outcome, self._clock.elapsed(event.time))
            self._log.add(
                self._recording,
                self.score.model.name,
                outcome,
                event.time,
                event.seconds,
                event.id,
                event.side,
            )
