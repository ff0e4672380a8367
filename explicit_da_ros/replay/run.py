"""Replaying recordings into a folder of results."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.scoreboard import Scoreboard
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings import csv_output
from explicit_da_ros.recordings.bag_writer import BagWriter
from explicit_da_ros.replay import events, output_bag, summary
from explicit_da_ros.replay.collisions import CameraRun, CollisionScore, collision_scores
from explicit_da_ros.replay.lane_changes import LaneChangeRun, LaneChangeScore
from explicit_da_ros.replay.models import Model, distinct_names
from explicit_da_ros.replay.pictures import add_pictures
from explicit_da_ros.replay.recording import Reading, Recording, open_recording
from explicit_da_ros.replay.requirements import Requirement
from explicit_da_ros.replay.timeline import Timeline

FILES = {
    "lane_change": ("lane_changes", csv_output.LANE_CHANGE_COLUMNS),
    "collision": ("collision", csv_output.COLLISION_COLUMNS),
}


@dataclass(frozen=True)
class Job:
    recordings: Sequence[Path]
    models: Sequence[Model]
    reading: Reading = field(default_factory=Reading)
    requirements: Sequence[Requirement] = ()
    output_bags: bool = False
    pictures: bool = False  # of the worst cases, for the report


@dataclass
class Results:
    summary: dict[str, Any] = field(default_factory=dict)  # the content of metrics.json
    lane_change: list[LaneChangeScore] = field(default_factory=list)
    collision: list[CollisionScore] = field(default_factory=list)  # the baseline comes last
    lane_timelines: dict[str, list[Timeline]] = field(default_factory=dict)  # by recording, then by model
    camera_runs: dict[str, CameraRun] = field(default_factory=dict)  # by recording


def replay(job: Job, folder: Path) -> Results:
    """Write the CSV files, `metrics.json` and any bags into the new `folder`."""
    paths = list({path.resolve(): path for path in job.recordings}.values())
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist")
    folder.mkdir()
    results, reports = Results(), []
    with csv_output.open_csv(folder / "events.csv", events.COLUMNS) as file:
        for number, (path, name) in enumerate(zip(paths, distinct_names(paths), strict=True), 1):
            own_folder = folder / f"{number}-{_file_name(name)}" if len(paths) > 1 else folder
            with open_recording(path, job.reading) as recording:
                one = _Replay(job, results, recording, name, own_folder, events.EventLog(file))
                reports.append(one.run(alone=len(paths) == 1))
    results.summary = {
        "format_version": summary.FORMAT_VERSION,
        **_totals(results, reports),
        "recordings": reports,
    }
    checks = [check for requirement in job.requirements for check in requirement.check(results.summary)]
    results.summary["requirements"] = checks
    (folder / "metrics.json").write_text(json.dumps(results.summary, indent=1, allow_nan=False) + "\n")
    return results


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[-60:]


def _totals(results: Results, reports: list[dict[str, Any]]) -> dict[str, Any]:
    if len(reports) == 1:  # its own summary serves, which saves resampling everything again
        for run in results.camera_runs.values():
            for score, tally in zip(results.collision, run.tallies, strict=True):
                score.tally = tally
        return {task: reports[0][task] for task in FILES}
    boards, scores = {score.model.name: score.board for score in results.lane_change}, results.collision
    tallies, runs = [score.tally for score in scores], list(results.camera_runs.values())
    return {
        "lane_change": summary.lane_change_summary(boards) if boards else None,
        "collision": summary.collision_summary(scores, tallies, runs) if scores else None,
    }


@dataclass
class _Replay:
    """One recording. A task's models are loaded only when a recording first has something for them."""

    job: Job
    results: Results
    recording: Recording
    name: str
    folder: Path
    log: events.EventLog

    def run(self, alone: bool) -> dict[str, Any]:
        self.folder.mkdir(exist_ok=True)
        with ExitStack() as files:
            tables = {task: self._tables(task, files) for task in FILES}
            bags = self._bags(files)
            lane_change = collision = None
            if self.recording.scene_count is not None:
                lane_change = self._lane_changes(tables["lane_change"], bags["lane_change"], alone)
            if self.recording.shot_count is not None:
                collision = self._collisions(tables["collision"], bags["collision"])
        about = {"name": self.name, "topics": self.recording.topics, "problems": self.recording.problems()}
        if collision and self.job.pictures:
            cases = [case for score in self.results.collision[:-1] for case in score.cases()]
            add_pictures(
                [case for case in cases if case.recording == self.name], self.recording.shots(lambda _: None)
            )
        return about | {"lane_change": lane_change, "collision": collision}

    def _models(self, task: str) -> list[Model]:
        return [model for model in self.job.models if model.task == task]

    def _suffixes(self, task: str) -> list[str]:
        """What tells the files of a task's models apart. The first model's have the plain names."""
        return [
            f"-{k}-{_file_name(model.name)}" if k > 1 else "" for k, model in enumerate(self._models(task), 1)
        ]

    def _tables(self, task: str, files: ExitStack) -> list[TextIO]:
        stem, columns = FILES[task]
        paths = [self.folder / f"{stem}{suffix}.csv" for suffix in self._suffixes(task)]
        return [files.enter_context(csv_output.open_csv(path, columns)) for path in paths]

    def _bags(self, files: ExitStack) -> dict[str, list[BagWriter]]:
        suffixes = {task: self._suffixes(task) if self.job.output_bags else [] for task in FILES}
        bags = {
            suffix: files.enter_context(BagWriter(self.folder / f"outputs{suffix}.mcap"))
            for suffix in set().union(*suffixes.values())
        }
        return {task: [bags[suffix] for suffix in own] for task, own in suffixes.items()}

    def _lane_changes(self, tables: list[TextIO], bags: list[BagWriter], alone: bool) -> dict[str, Any]:
        def board(model: Model) -> Scoreboard:
            return Scoreboard(model.bundle().settings(ModelSettings))

        scores = self.results.lane_change
        if not scores:
            scores += [LaneChangeScore(model, board(model)) for model in self._models("lane_change")]
        runs = [LaneChangeRun(s, s.board if alone else board(s.model), self.name, self.log) for s in scores]
        skipped, latest, restarts = self.recording.skipped, -math.inf, 0
        for scene in progress(self.recording.scenes(), "Lane changes", self.recording.scene_count):
            for run in runs:
                run.use_map(scene.lane_map)
            try:
                answers = [run.update(scene.objects) for run in runs]
            except InputError as error:
                skipped.add(error)
                continue
            for fault in answers[0].faults:
                skipped.add(fault)
            time, ids = scene.objects.time, scene.objects.ids
            latest, restarts = time, restarts + (time < latest)
            for table, verdicts in zip(tables, answers, strict=True):
                table.write(
                    csv_output.lane_change_lines(time, ids, verdicts.probabilities, verdicts.decisions)
                )
            for bag, verdicts in zip(bags, answers, strict=False):
                output_bag.write_verdicts(bag, scene, verdicts)
        for run in runs:
            run.finish()
        self.results.lane_timelines[self.name] = [run.timeline for run in runs]
        rows, judged = (int(runs[0].timeline[series].sum()) for series in ("objects", "judged"))
        if restarts:
            self.recording.notes.append(
                f"the objects' time ran backwards {restarts} times; every vehicle then starts anew, and "
                "lane changes in the next 4 s are not scored"
            )
        if judged < rows / 2:
            self.recording.notes.append(
                f"only {judged} of {rows} sightings got a verdict; are they vehicles, and on this map?"
            )
        counts = {"sightings": rows, "with_verdict": judged}
        return counts | summary.lane_change_summary({run.score.model.name: run.board for run in runs})

    def _collisions(self, tables: list[TextIO], bags: list[BagWriter]) -> dict[str, Any]:
        scores = self.results.collision
        if not scores:
            scores += collision_scores(self._models("collision"))
        run = self.results.camera_runs[self.name] = CameraRun(
            scores, self.name, self.recording.knows_contacts, self.log
        )
        for shot in progress(self.recording.shots(run.mark), "Collisions", self.recording.shot_count or None):
            try:
                verdicts = run.update(shot.frame)
            except InputError as error:
                self.recording.skipped.add(error)
                continue
            for table, verdict in zip(tables, verdicts, strict=False):  # the baseline has no table
                values = (verdict.probability, verdict.warning) if verdict else (None, None)
                table.write(csv_output.collision_line(shot.frame.time, *values))
            for bag, verdict in zip(bags, verdicts, strict=False):
                output_bag.write_verdict(bag, shot, verdict)
        run.finish()
        for score, tally in zip(scores, run.tallies, strict=True):
            score.tally += tally
        return summary.collision_summary(scores, run.tallies, [run])
