"""Decides when a tick may be answered, so that each tick gets exactly one command."""

import math
from collections.abc import Iterable

SAME_STAMP = 1e-4  # s; stamps come from floats
GIVE_UP = 10  # ticks of silence after which an input is not waited for, until it is heard again
SHED_EVERY = 5  # overtaken ticks in a row


class LockStep:
    """A tick is complete once every awaited input has answered its stamp."""

    def __init__(self, inputs: Iterable[str], ahead: float) -> None:
        """A stamp more than `ahead` seconds past the tick is left over from before time restarted."""
        self._ahead = ahead
        self._stamps = dict.fromkeys(inputs, -math.inf)
        self._silence = dict.fromkeys(self._stamps, 0)  # ticks
        self._unstamped: set[str] = set()
        self._overtaken = 0

    def hear(self, name: str, stamp: float | None) -> None:
        """A message with no usable stamp answers the open tick or, if there is none, the next."""
        self._silence[name] = 0
        if stamp is None:
            self._unstamped.add(name)
        else:
            self._stamps[name] = stamp

    def missing(self, tick: float) -> list[str]:
        """The inputs that the tick with this stamp is still waiting for."""
        return [
            name
            for name, stamp in self._stamps.items()
            if self._silence[name] <= GIVE_UP
            and name not in self._unstamped
            and not -SAME_STAMP <= stamp - tick <= self._ahead
        ]

    def close(self, overtaken: bool = False) -> bool:
        """End the open tick, and say whether to answer it. It is `overtaken` if the next one has come.

        Either the simulator does not wait, or one late command too many is going round, each answer
        releasing the tick after the next. Leaving out an answer now and then ends the second case.
        """
        self._silence = {name: ticks + 1 for name, ticks in self._silence.items()}
        self._unstamped.clear()
        self._overtaken = self._overtaken + 1 if overtaken else 0
        return not overtaken or self._overtaken % SHED_EVERY != 0
