"""Scripted conflicts. Each has three endings: a crash, a near miss and a safe twin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats
from explicit_da_ros.simulation.scenes.background import background
from explicit_da_ros.simulation.scenes.scene import EGO_SIZE, Scene, first_contact
from explicit_da_ros.simulation.scenes.street import (
    DT,
    Mover,
    Street,
    ease,
    moving,
    person_size,
    ripple,
    travelled,
    vehicle_size,
)

TIME = np.arange(110) * DT
MEETING = 55  # the step at which a script aims its crash
MEET = MEETING * DT
Ending = tuple[Mover, Mover]  # the ego and the hazard


@dataclass(frozen=True)
class Script:
    crash: Ending
    near_miss: Ending
    safe: Ending
    onset: float = 0.0  # s: when the hazard first does something wrong


def _meeting(ego: Mover, hazard: Mover) -> float:
    """The shift along the street that puts the hazard against the ego's front at the meeting."""
    cos, sin = np.abs(np.cos(hazard.heading[MEETING])), np.abs(np.sin(hazard.heading[MEETING]))
    reach = (ego.size[0] + hazard.size[0] * cos + hazard.size[1] * sin) / 2
    return float(ego.s[MEETING] + reach - 0.05 - hazard.s[MEETING])


def _shifted(mover: Mover, s: float = 0.0, d: float = 0.0) -> Mover:
    return replace(mover, s=mover.s + s, d=mover.d + d)


def _braking(ego: Mover, start: float, deceleration: float, floor: Floats | float = 0.0) -> Mover:
    """The ego on the same path, braking from `start` until it is down to the speed `floor`."""
    speed = np.gradient(ego.s, DT)
    slowed = np.interp(start, TIME, speed) - deceleration * (TIME - start)
    s = ego.s[0] + travelled(np.where(start > TIME, speed, np.minimum(speed, np.maximum(slowed, floor))))
    return Mover(s, np.interp(s, ego.s, ego.d), np.interp(s, ego.s, ego.heading), ego.size)


def _avoiding(street: Street, ego: Mover, hazard: Mover, deceleration: float, margin: float) -> Mover:
    """The ego braking as late as it can while keeping `margin` metres behind the hazard."""
    floor = (np.gradient(hazard.s, DT) - 0.5).clip(0)
    spaced = _shifted(hazard, -margin)
    for start in np.arange(MEET - 0.4, -0.1, -0.2):
        braked = _braking(ego, start, deceleration, floor)
        if first_contact(street, braked, spaced) is None:
            break
    return braked


def _emergency(rng: Generator, street: Street, ego: Mover, hazard: Mover) -> Ending:
    return _avoiding(street, ego, hazard, rng.uniform(6, 9), rng.uniform(0.3, 6)), hazard


def _beside(rng: Generator, ego: Mover, hazard: Mover) -> Ending:
    """The same hazard, moved just out of the ego's path."""
    clear = (ego.size[1] + hazard.size[1]) / 2 + 0.3 * hazard.size[0] * abs(np.sin(hazard.heading[MEETING]))
    side = rng.choice([-1, 1]) * (clear + rng.uniform(0.6, 2.0))
    return ego, _shifted(hazard, d=ego.d[MEETING] - hazard.d[MEETING] + side)


def stopped(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    """A standing or slow vehicle in the lane."""
    crawl = max(speed - 24, 0) if rng.random() < 0.65 else rng.uniform(0.2, 0.8) * speed
    askew = rng.uniform(-np.pi, np.pi) if rng.random() < 0.15 else rng.normal(0, 0.04)
    hazard = moving(crawl * TIME, np.clip(rng.normal(0, 0.45), -1.2, 1.2), vehicle_size(rng), askew)
    hazard = _shifted(hazard, _meeting(ego, hazard))
    near_miss = _emergency(rng, street, ego, hazard) if rng.random() < 0.5 else _beside(rng, ego, hazard)
    if speed - crawl < 11 and rng.random() < 0.6:
        safe = _avoiding(street, ego, hazard, rng.uniform(1.5, 3), rng.uniform(2, 5)), hazard
    else:
        safe = ego, _shifted(hazard, d=rng.choice([-1, 1]) * street.width - hazard.d[0])
    return Script((ego, hazard), near_miss, safe)


def braking_lead(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    deceleration, gap = rng.uniform(3, 9), 2 + speed * rng.uniform(0.5, 2.1)
    stopping = speed**2 / (2 * deceleration)
    notice = np.sqrt(2 * gap / deceleration) if gap < stopping else (gap + stopping) / speed
    onset = MEET - notice
    slowing = (speed - deceleration * (TIME - onset).clip(0)).clip(0)
    hazard = moving(travelled(slowing), rng.normal(0, 0.35), vehicle_size(rng))
    hazard = _shifted(hazard, _meeting(ego, hazard))
    eased = speed - min(0.4 * speed, 4) * ease(TIME, onset, 3.0)
    mild = moving(hazard.s[0] + travelled(eased), hazard.d, hazard.size)
    safe = _avoiding(street, ego, mild, 2.5, 0.6 * gap), mild
    near_miss = _emergency(rng, street, ego, hazard) if rng.random() < 0.6 else _beside(rng, ego, hazard)
    return Script((ego, hazard), near_miss, safe, onset + 0.3)


def cut_in(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    """A slower vehicle enters from the next lane, perhaps so late that it hits the ego's side."""
    lanes = [lane for lane in street.own if np.isclose(abs(lane), street.width)] or [-street.width]
    lane, duration, size = rng.choice(lanes), rng.uniform(1.5, 4), vehicle_size(rng)
    swipe = rng.random() < 0.2
    slower = min(rng.uniform(0.5, 3) if swipe else rng.uniform(3, 11), 0.75 * speed)
    onset = MEET - duration * 0.5 - (0 if swipe else rng.uniform(0.3, 2.0))
    s, change = (speed - slower) * TIME, ease(TIME, onset, duration)
    hazard = moving(s, lane * (1 - change), size)
    shift = _meeting(ego, hazard) - swipe * rng.uniform(0, 0.5) * size[0]
    hazard = _shifted(hazard, shift)
    aborted = moving(s + shift, lane * (1 - 0.2 * np.sin(np.pi * change)), size)
    near_miss = (ego, aborted) if swipe or rng.random() < 0.5 else _emergency(rng, street, ego, hazard)
    ahead = ego.s + size[0] / 2 + rng.uniform(6, 20) + rng.uniform(-0.3, 2) * TIME
    safe = moving(ahead, hazard.d, size) if rng.random() < 0.5 else moving(s + shift, lane, size)
    return Script((ego, hazard), near_miss, (ego, safe), onset + 0.2 * duration)


def _across(rng: Generator, ego: Mover, size: Floats, pace: float, is_vehicle: bool) -> Script:
    way, slant = rng.choice([-1, 1]), rng.choice([0, rng.uniform(-0.6, 0.6)])
    reach = (size[0] + ego.size[1]) / 2
    progress = pace * (TIME - MEET) + rng.uniform(-0.9, 0.7) * reach

    def along(progress: Floats) -> Mover:
        return moving(slant * progress, way * progress, size, np.arctan2(way, slant), is_vehicle)

    shift = _meeting(ego, along(progress))
    # It clears the ego's path just in time, or reaches it just after the ego has gone.
    early = pace * (TIME - MEET) + reach + pace * rng.uniform(0.5, 1.6) + 0.5
    deceleration = rng.uniform(2, 4)
    left = (MEET - rng.uniform(0.3, 2.5) - TIME).clip(0)
    waiting = -reach - rng.uniform(1, 4) - travelled(np.minimum(deceleration * left, pace)[::-1])[::-1]
    crash, near_miss, safe = ((ego, _shifted(along(path), shift)) for path in (progress, early, waiting))
    return Script(crash, near_miss, safe)


def crossing(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    script = _across(rng, ego, vehicle_size(rng), rng.uniform(2.5, min(15, 4 + 1.1 * speed)), True)
    street.crossings.append(float(script.crash[1].s[MEETING]))
    if rng.random() < 0.3:
        return replace(script, near_miss=_emergency(rng, street, *script.crash))
    return script


def pedestrian(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    return _across(rng, ego, person_size(rng), rng.uniform(0.8, 3), False)


def oncoming(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    lane, duration, size = street.width + rng.normal(0, 0.2), rng.uniform(1.5, 3.5), vehicle_size(rng)
    onset = MEET - duration * rng.uniform(0.7, 1.4)
    s, drift = -rng.uniform(4, 18) * TIME, ease(TIME, onset, duration)
    s += _meeting(ego, moving(s, 0, size, np.pi))
    paths = (lane - (lane - rng.uniform(-0.5, 1)) * drift, lane - 0.8 * np.sin(np.pi * drift), lane)
    crash, near_miss, safe = ((ego, moving(s, d, size, np.pi)) for d in paths)
    return Script(crash, near_miss, safe, onset + 0.2 * duration)


def turning(rng: Generator, street: Street, ego: Mover, speed: float) -> Script:
    """A vehicle turns across the ego's path: an oncoming one, or one that drove the same way."""
    facing = np.pi if rng.random() < 0.55 else 0.0
    side = 1 if facing else rng.choice([-1, 1])
    lane, size = side * street.width * rng.choice([1, 1, 2]), vehicle_size(rng)
    pace, radius = rng.uniform(2, 9 if facing else max(0.5 * speed, 2.5)), rng.uniform(4, 12)
    most = rng.uniform(0.6, 1.9)

    def turn(start: float) -> Mover:
        heading = facing + (side if facing else -side) * np.clip(pace * (TIME - start) / radius, 0, most)
        return Mover(
            travelled(pace * np.cos(heading)), lane + travelled(pace * np.sin(heading)), heading, size
        )

    delay = DT * np.argmax(side * turn(0).d < rng.uniform(-0.2, 0.45) * size[0])
    onset = MEET - delay
    hazard = turn(onset)
    shift = _meeting(ego, hazard)
    # Farther down the street the same turn is over before the ego arrives.
    room = speed * ((size[0] + 2) / pace + rng.uniform(0.5, 1.5))
    endings = (_shifted(hazard, shift), _shifted(hazard, shift + room), _shifted(turn(TIME[-1]), shift))
    crash, near_miss, safe = ((ego, ending) for ending in endings)
    return Script(crash, near_miss, safe, onset + 0.3)


# Each script with its share of the episodes, and the ego's lowest and highest speed in m/s.
Mix = dict[str, tuple[Callable[[Generator, Street, Mover, float], Script], float, float, float]]
CONFLICTS: Mix = {
    "stopped": (stopped, 0.22, 5, 30),
    "creeping": (stopped, 0.07, 1.2, 5),
    "braking_lead": (braking_lead, 0.16, 6, 32),
    "cut_in": (cut_in, 0.16, 6, 32),
    "crossing": (crossing, 0.17, 5, 24),
    "pedestrian": (pedestrian, 0.05, 3, 14),
    "oncoming": (oncoming, 0.04, 5, 20),
    "turning": (turning, 0.13, 4, 20),
}
# These must be seen from 40 m or more, which takes far more examples to learn.
HIGHWAY_CONFLICTS: Mix = {
    "stopped": (stopped, 0.24, 15, 28),
    "braking_lead": (braking_lead, 0.26, 15, 32),
    "cut_in": (cut_in, 0.08, 18, 32),
    "crossing": (crossing, 0.42, 15, 32),
}


def conflict(rng: Generator, name: str | None = None, highway: bool = False) -> dict[str, Scene]:
    """One random conflict's scenes by ending. They share their street and their other traffic."""
    mix = HIGHWAY_CONFLICTS if highway else CONFLICTS
    name = name or str(rng.choice(list(mix), p=[share for _, share, _, _ in mix.values()]))
    write, _, slowest, fastest = mix[name]
    speed = rng.uniform(slowest, fastest)
    cornering = write is stopped and speed < 8 and rng.random() < 0.3
    street = Street(rng, speed, speed * TIME[-1], speed * rng.uniform(1, MEET) if cornering else None)
    s = speed * TIME
    if name == "creeping" and rng.random() < 0.5:  # pulls away towards the obstacle
        s = travelled((rng.uniform(1, 3) * (TIME - MEET + rng.uniform(1.3, 3.5))).clip(0, 9))
    ego = moving(s, rng.normal(0, 0.15) + rng.uniform(0, 0.012) * ripple(rng, s, 30, 200) * speed, EGO_SIZE)
    script = write(rng, street, ego, speed)
    if rng.random() < (0.45 if highway else 0.25):  # the driver brakes, but too late or too gently
        late = _braking(ego, MEET - rng.uniform(0.3, 2.2 if highway else 1.0), rng.uniform(3, 8))
        if first_contact(street, late, script.crash[1]) is not None:
            script = replace(script, crash=(late, script.crash[1]))
    endings = {"crash": script.crash, "near_miss": script.near_miss, "safe": script.safe}
    egos, hazards = zip(*endings.values(), strict=True)
    traffic = background(rng, street, egos, hazards)
    scenes = {}
    for ending, (ego, hazard) in endings.items():
        contact = first_contact(street, ego, hazard)
        end = MEETING + int(rng.integers(-6, 8)) if contact is None else contact
        length = int(rng.integers(24, 30) if contact is None else rng.integers(32, 44))
        shown = range(max(end - length, 0), end)
        onset = min(round(script.onset / DT), end - 8)
        scenes[ending] = Scene(f"{name}_{ending}", street, ego, [hazard, *traffic], shown, onset)
    return scenes
