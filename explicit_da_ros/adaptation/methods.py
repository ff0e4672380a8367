"""Every row of the paper's tables, by name, for any problem."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import nn

from explicit_da_ros.adaptation.baselines import train_pix2pix
from explicit_da_ros.adaptation.converters import Adapted, Classifier
from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.adaptation.steps import Draw, Prior, adapt


@dataclass(frozen=True)
class Problem:
    """A trained base model, batches of the target domain, and a maker of each kind of converter."""

    base: Classifier
    draw: Draw
    schedule: Schedule  # of the full method; the other methods take the steps of it that they have
    baseline_batches: int  # for Fine-tune and CORAL, whose only training is that of the last layer
    priors: Mapping[str, Prior]
    explicit: Callable[[], nn.Module]
    softmax: Callable[[], nn.Module]
    implicit: Callable[[], nn.Module]
    coral: Callable[[], nn.Module]
    pix2pix: Callable[[], tuple[nn.Module, nn.Module]]  # generator and critic


def run_method(name: str, problem: Problem) -> Adapted:
    """Adapt a copy of the base model.

    `name` is Fine-tune, CORAL, pix2pix or Imp, or else Ours, Softmax, Mode 0 or Mode 2 followed by
    " - " and the name of a prior.
    """
    method, _, prior = name.partition(" - ")
    schedule = problem.schedule

    def adversarial() -> nn.Module:
        generator, critic = problem.pix2pix()
        batches = schedule.correspondence + schedule.fine_tuning
        train_pix2pix(generator, critic, problem.draw, batches, schedule.learning_rate / 2)
        return generator

    last_layer_only = {"correspondence": 0, "mode": 0}
    baseline = {**last_layer_only, "fine_tuning": problem.baseline_batches}
    methods: dict[str, tuple[Callable[[], nn.Module], dict[str, int]]] = {
        "Fine-tune": (nn.Identity, baseline),
        "CORAL": (problem.coral, baseline),
        "pix2pix": (adversarial, last_layer_only),
        # It has no step 1, so step 2 gets those batches too.
        "Imp": (problem.implicit, {"correspondence": schedule.pretraining + schedule.correspondence}),
        "Mode 0": (problem.explicit, last_layer_only),
        "Mode 2": (problem.explicit, {"correspondence": 0, "mode": 2}),
        "Softmax": (problem.softmax, {}),
        "Ours": (problem.explicit, {}),
    }
    converter, changes = methods[method]
    model = Adapted(converter(), copy.deepcopy(problem.base))
    adapt(model, problem.draw, schedule.model_copy(update=changes), problem.priors[prior] if prior else None)
    return model
