"""The paper's protocol for its two tables on sequences: its frame weights, and the likeliest class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from explicit_da_ros.adaptation.baselines import Coral, implicit_sequences
from explicit_da_ros.adaptation.converters import Adapted, Classifier
from explicit_da_ros.adaptation.methods import Problem, run_method
from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.adaptation.steps import train_whole
from explicit_da_ros.arrays import Floats
from explicit_da_ros.lane_change.labels import label
from explicit_da_ros.lane_change.metrics import Metrics, score, tally
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.network import new_base, new_converter, new_reader
from explicit_da_ros.lane_change.offline import forward, sequences
from explicit_da_ros.lane_change.windows import Frames, Windows, priors

CRITIC_SIZE = 8
PAPER_SCHEDULE = Schedule(pretraining=80, correspondence=60, fine_tuning=380, mode=1)


@dataclass(frozen=True)
class Run:
    size: int | str
    method: str
    seed: int
    model: Adapted
    figures: dict[str, float | None]

    def row(self) -> dict[str, object]:
        return {"b": self.size, "model": self.method, "seed": self.seed, **self.figures}


class Experiment:
    """Domain A is `source`. Domain B is `target`, with `test` kept apart. Every feature is converted."""

    def __init__(
        self,
        settings: ModelSettings,
        source: Sequence[Floats],
        target: Sequence[Floats],
        test: Sequence[Floats],
    ) -> None:
        self.settings, self.test, self._target = settings, test, target
        self.source, self._all_target = Frames(source, settings), Frames(target, settings)
        self._inputs, self._labels = sequences(test, settings), [label(motion) for motion in test]

    def runs(
        self, seed: int, sizes: Sequence[int], methods: Sequence[str], schedule: Schedule, whole: int
    ) -> Iterator[Run]:
        """Each method at each size of domain B, then the two bounds. `whole` batches train a base model."""
        torch.manual_seed(seed)
        base = self._trained(self.source, seed, whole)
        unadapted, share = self._measure(base)

        def run(size: int | str, method: str, model: Adapted) -> Run:
            values, _ = self._measure(model)
            figures = dict(zip(("Frequency", "Delay", "Miss"), values, strict=True))
            # An unadapted model often misses nothing, which leaves the full Score undefined.
            scores = {
                "Score": score(values, unadapted, share),
                "Score without Miss": score(values[:2], unadapted[:2], share),
            }
            return Run(size, method, seed, model, {**figures, **scores})

        order = np.random.default_rng(seed).permutation(len(self._target))
        for size in sizes:
            frames = Frames([self._target[index] for index in order[:size]], self.settings)
            for method in methods:
                yield run(size, method, run_method(method, self._problem(base, frames, seed, schedule)))
        yield run("all", "A on B", Adapted(nn.Identity(), base))
        yield run("all", "B on B", Adapted(nn.Identity(), self._trained(self._all_target, seed, whole)))

    def _trained(self, frames: Frames, seed: int, batches: int) -> Classifier:
        base = new_base(self.settings)
        train_whole(base, Windows(frames, frames.paper_weights(), None, seed), batches, 0.01)
        return base

    def _problem(self, base: Classifier, frames: Frames, seed: int, schedule: Schedule) -> Problem:
        settings, count = self.settings, len(self.settings.features)

        def implicit() -> nn.Module:
            return implicit_sequences(new_reader(settings.features, settings.converter_size), count)

        def critic() -> nn.Module:
            return implicit_sequences(new_reader(2 * settings.features, CRITIC_SIZE), 1)

        return Problem(
            base,
            Windows(frames, frames.paper_weights(), self.source, seed),
            schedule,
            schedule.pretraining + schedule.correspondence + schedule.fine_tuning,
            priors(settings),
            explicit=lambda: new_converter(settings),
            softmax=lambda: new_converter(settings.model_copy(update={"transform": "softmax"})),
            implicit=implicit,
            coral=lambda: Coral(
                torch.tensor(self.source.features), torch.tensor(frames.features), ridge=0.01
            ),
            pix2pix=lambda: (implicit(), critic()),
        )

    def _measure(self, model: nn.Module) -> tuple[list[float], float]:
        """Frequency, Delay and Miss, and the share of left and right frames."""
        pairs = zip(forward(model, self._inputs), self._labels, strict=True)
        result = Metrics.of(np.sum([tally(p.argmax(-1)[None], labels)[0] for p, labels in pairs], axis=0))
        return [float(result.frequency), float(result.delay), float(result.miss)], float(result.change_share)
