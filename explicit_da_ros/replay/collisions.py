"""The collision models and their baseline over one recording's camera."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from explicit_da_ros.arrays import Bools, Floats, Ints, Pixels
from explicit_da_ros.collision.decision import Verdict
from explicit_da_ros.collision.evaluation import Predictor
from explicit_da_ros.collision.flow_baseline import FlowBaseline
from explicit_da_ros.collision.inputs import MAX_GAP
from explicit_da_ros.collision.metrics import LEADS, Trace, lead_time
from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.recordings.clips import Clip
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.replay import truth
from explicit_da_ros.replay.events import EventLog, Worst
from explicit_da_ros.replay.models import Model
from explicit_da_ros.replay.recording import Mark
from explicit_da_ros.replay.timeline import Clock, Timeline
from explicit_da_ros.replay.truth import OUTCOMES, Zone

GROUP_SECONDS = 30.0  # of driving that the intervals resample as one
EXCERPT = 5.0  # s on each side of a case


@dataclass
class Case:
    """A contact with the lead that it got, or a warning with its length."""

    recording: str
    run: int  # of the recording's Clock
    outcome: str  # "contact", or one of OUTCOMES
    moment: float  # s
    seconds: float
    time: Floats
    score: Floats
    warning: Bools
    pictures: dict[float, Pixels] = field(default_factory=dict)  # by s from the moment


@dataclass
class Tally:
    traces: list[Trace] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)  # by outcome
    warned_contacts: int = 0
    details: dict[str, Any] | None = None  # from `evaluation.summarise`, once it is complete

    def __iadd__(self, other: "Tally") -> "Tally":
        self.traces += other.traces
        self.warnings += other.warnings
        self.warned_contacts += other.warned_contacts
        return self


@dataclass
class CollisionScore:
    """A predictor's results over all recordings."""

    name: str
    predictor: Predictor
    tally: Tally = field(default_factory=Tally)
    misses: Worst[Case] = field(default_factory=Worst)
    false_alarms: Worst[Case] = field(default_factory=Worst)
    unjudged: Worst[Case] = field(default_factory=Worst)

    @property
    def is_baseline(self) -> bool:
        return isinstance(self.predictor, FlowBaseline)

    @property
    def step(self) -> float:
        return 1 / self.predictor.settings.input.rate

    def cases(self) -> list[Case]:
        return [*self.misses, *self.false_alarms, *self.unjudged]


def collision_scores(models: Sequence[Model]) -> list[CollisionScore]:
    """One for each model, and then the baseline's."""
    scores = [CollisionScore(m.name, CollisionPredictor(m.path, m.device, m.threads)) for m in models]
    return [*scores, CollisionScore("Optical flow", FlowBaseline())]


class _Steps:
    """One predictor's time, score and warning at each of its steps in the present run."""

    def __init__(self, score: CollisionScore) -> None:
        self.score, self.tally = score, Tally()
        self._rows = array("d")
        score.predictor.reset()

    def update(self, frame: Frame) -> Verdict | None:
        if verdict := self.score.predictor.update(frame):
            self._rows.extend((frame.time, verdict.probability, verdict.warning) * verdict.steps)
        return verdict

    def stretches(self) -> list[Floats]:
        """The steps since the last call, as (3, steps) for each stretch with no gap."""
        rows, self._rows = np.array(self._rows).reshape(-1, 3).T, array("d")
        parts = np.split(rows, np.flatnonzero(np.diff(rows[0]) > MAX_GAP) + 1, axis=1)
        return [part for part in parts if part.size]


class CameraRun:
    def __init__(
        self, scores: Sequence[CollisionScore], recording: str, knows_contacts: bool, log: EventLog
    ) -> None:
        self.knows_contacts, self.contacts = knows_contacts, 0
        self.timeline = Timeline(
            "contact",
            "braking",
            *(f"{k}:{kind}" for k in range(len(scores)) for kind in ("steps", "score", "warning")),
        )
        self._steps = [_Steps(score) for score in scores]
        self._recording, self._log, self._clock = recording, log, Clock()
        self._marks: list[Mark] = []
        self._settled, self._last = 0, 0.0  # the marks that came before the last frame, and its time

    @property
    def tallies(self) -> list[Tally]:
        return [steps.tally for steps in self._steps]

    def mark(self, mark: Mark) -> None:
        self._marks.append(mark)

    def update(self, frame: Frame) -> list[Verdict | None]:
        if self._clock.runs and self._clock.jumps_to(frame.time):
            # What came between the two frames belongs to the run that it is nearer to.
            between = self._marks[self._settled :]
            early = [mark for mark in between if abs(mark.time - frame.time) < abs(mark.time - self._last)]
            self._marks[self._settled :] = [mark for mark in between if mark not in early]
            self.finish()
            self._marks = early
        self._clock.advance(frame.time)
        self._settled, self._last = len(self._marks), frame.time
        return [steps.update(frame) for steps in self._steps]

    def finish(self) -> None:
        """Score the present run."""
        marks, self._marks = self._marks, []
        contacts = truth.spans([mark.time for mark in marks if mark.kind == "contact"], truth.AFTERMATH)
        braking = truth.spans([mark.time for mark in marks if mark.kind == "braking"], truth.BRAKE_GAP)
        self.contacts += len(contacts)
        for mark in marks:
            self.timeline.add(mark.kind, self._clock.elapsed(min(mark.time, self._last)))
        for index, steps in enumerate(self._steps):
            leads = dict.fromkeys((start for start, _ in contacts), 0.0)
            stretches = steps.stretches()
            for rows in stretches:
                zone = truth.zones(rows[0], contacts if self.knows_contacts else None, braking)
                self._score_warnings(steps, rows, zone)
                leads |= self._score_contacts(steps, rows, zone, list(leads))
                for time, score, warning in rows.T.tolist():
                    for kind, amount in (("steps", 1), ("score", score), ("warning", warning)):
                        self.timeline.add(f"{index}:{kind}", self._clock.elapsed(time), amount)
            for moment, lead in leads.items():
                steps.tally.warned_contacts += lead > 0
                event = "warned contact" if lead else "missed contact"
                self._log.add(self._recording, steps.score.name, event, moment, lead)
                if lead < LEADS[0]:
                    rows = np.concatenate([np.empty((3, 0)), *stretches], axis=1)
                    steps.score.misses.offer(-lead, self._case("contact", moment, lead, rows))

    def _score_warnings(self, steps: _Steps, rows: Floats, zone: Ints) -> None:
        """Count each warning, and keep the safe driving that is left."""
        (time, score, warning), safe, step = rows, zone == Zone.SAFE, steps.score.step
        for run in truth.runs(warning > 0):
            highest, seconds = Zone(zone[run].max()), (run.stop - run.start) * step
            safe[run] &= highest == Zone.SAFE
            outcome = OUTCOMES[highest]
            steps.tally.warnings[outcome] += 1
            self._log.add(self._recording, steps.score.name, f"warning: {outcome}", time[run.start], seconds)
            if highest in (Zone.SAFE, Zone.UNKNOWN):
                kept = steps.score.false_alarms if highest == Zone.SAFE else steps.score.unjudged
                kept.offer(seconds, self._case(outcome, time[run.start], seconds, rows))
        # Pieces are cut only where the score is low, so that each warning stays whole.
        calm = (warning == 0) & (score < steps.score.predictor.settings.decision.threshold)
        group = np.maximum.accumulate(np.where(calm, (time - time[0]) // GROUP_SECONDS, 0))
        for run in truth.runs(safe):
            for piece in np.split(np.arange(run.start, run.stop), np.flatnonzero(np.diff(group[run])) + 1):
                steps.tally.traces.append(
                    Trace(self._clip(None, time[piece[0]]), time[piece], score[piece], step)
                )

    def _score_contacts(
        self, steps: _Steps, rows: Floats, zone: Ints, moments: list[float]
    ) -> dict[float, float]:
        """Keep the approach to each contact that this stretch leads up to, and return its lead."""
        (time, score, warning), leads = rows, {}
        for moment in moments:
            approach = (zone == Zone.APPROACH) & (time >= moment - truth.APPROACH) & (time < moment)
            if approach.any() and moment - time[approach][-1] <= MAX_GAP:
                trace = Trace(self._clip(moment, moment), time[approach], score[approach], steps.score.step)
                steps.tally.traces.append(trace)
                leads[moment] = lead_time(trace, warning[approach] > 0)
        return leads

    def _clip(self, impact: float | None, time: float) -> Clip:
        return Clip(Path(self._recording), impact, f"{self._recording} {self._clock.runs} {time}", "replay")

    def _case(self, outcome: str, moment: float, seconds: float, rows: Floats) -> Case:
        start, stop = np.searchsorted(rows[0], [moment - EXCERPT, moment + EXCERPT])
        time, score, warning = rows[:, start:stop].copy()
        return Case(
            self._recording, self._clock.runs, outcome, float(moment), seconds, time, score, warning > 0
        )
