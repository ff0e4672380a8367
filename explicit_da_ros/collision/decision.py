"""From probabilities to a steady warning."""

from dataclasses import dataclass, field

from explicit_da_ros.collision.settings import Decision


@dataclass(frozen=True)
class Verdict:
    probability: float
    warning: bool
    # How many of the model's steps this verdict stands for: 0 while it is only held.
    steps: int = field(default=1, compare=False)

    def held(self) -> "Verdict":
        return Verdict(self.probability, self.warning, 0)


class Debouncer:
    def __init__(self, decision: Decision) -> None:
        self._decision = decision
        self._warning, self._contrary = False, 0

    def update(self, probability: float, steps: int = 1) -> Verdict:
        """Take a probability that stands for `steps` of the model's steps."""
        rule = self._decision
        if self._warning:
            contrary, needed = probability < rule.release * rule.threshold, rule.hold
        else:
            contrary, needed = probability >= rule.threshold, rule.trigger
        self._contrary = self._contrary + steps if contrary else 0
        if self._contrary >= needed:
            self._warning, self._contrary = not self._warning, 0
        return Verdict(probability, self._warning, steps)
