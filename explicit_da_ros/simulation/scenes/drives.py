"""Ordinary driving, rich in what resembles a conflict: close following, queues, bends, turns and passing."""

import numpy as np
from numpy.random import Generator

from explicit_da_ros.simulation.scenes.background import background
from explicit_da_ros.simulation.scenes.scene import EGO_SIZE, LOOK_AHEAD, Scene, first_contact
from explicit_da_ros.simulation.scenes.street import DT, Street, ease, moving, ripple, travelled, vehicle_size

# Each kind's share of the drives, and its lowest and highest speed in m/s.
DRIVES = {
    "highway": (0.25, 18, 34),
    "town": (0.32, 5, 17),
    "queue": (0.15, 2, 9),
    "junction": (0.1, 3, 10),
    "corner": (0.12, 3, 8),
    "hard_stop": (0.06, 8, 30),
}
LEAD_IN = 10  # steps before the first one shown


def drive(rng: Generator, seconds: float, name: str | None = None) -> Scene:
    name = name or str(rng.choice(list(DRIVES), p=[share for share, _, _ in DRIVES.values()]))
    shown = range(LEAD_IN, LEAD_IN + round(seconds / DT))
    time = np.arange(shown.stop + LOOK_AHEAD) * DT
    cruise, moment = rng.uniform(*DRIVES[name][1:]), rng.uniform(shown.start, shown.stop) * DT
    speed = cruise + rng.uniform(0, 1.2) * ripple(rng, time, 6, 20)
    if name == "queue":
        speed = cruise * (0.45 + 0.7 * ripple(rng, time, 4 + 1.5 * cruise, 25))
    elif name == "junction":  # stops, waits, and drives on
        waiting = np.abs(time - moment) - rng.uniform(0.5, 5)
        speed = np.minimum(speed, rng.uniform(1, 2.5) * waiting)
    elif name == "hard_stop":  # for no reason: braking alone must not keep a warning on
        speed = speed - rng.uniform(4, 9) * (time - moment + 1).clip(0, rng.uniform(0.8, 3))
    speed = speed.clip(0)
    s = travelled(speed)
    place = float(np.interp(moment, time, s))
    street = Street(rng, speed.max(), s[-1], place + rng.uniform(-5, 15) if name == "corner" else None)
    if name == "junction":
        street.crossings.append(place + rng.uniform(10, 15))
    elif name == "town" and rng.random() < 0.3:
        street.crossings.append(place + rng.uniform(0, 50))
    d = rng.normal(0, 0.15) + rng.uniform(0, 0.015) * cruise * ripple(rng, s, 30, 200)
    if len(street.own) > 1 and name in ("highway", "town") and rng.random() < 0.25:
        target = rng.choice(street.own[np.isclose(np.abs(street.own), street.width)])
        d += target * ease(time, moment - 2, rng.uniform(2.5, 6))
    ego = moving(s, d, EGO_SIZE)
    cast = []
    if rng.random() < {"queue": 0.95, "junction": 0.3, "hard_stop": 0.3}.get(name, 0.55):
        size, headway = vehicle_size(rng), rng.uniform(0.6, 2.6)
        gap = rng.uniform(1.5, 5) + headway * speed * (1 + rng.uniform(0, 0.18) * ripple(rng, time, 6, 20))
        if name == "hard_stop":
            gap = 15 + 2 * cruise + cruise * time - s
        lead = np.maximum.accumulate(s + gap + (size[0] + EGO_SIZE[0]) / 2)
        cast.append(moving(lead, rng.normal(0, 0.3) + 0.2 * ripple(rng, lead, 60, 300), size))
    cast = [lead for lead in cast if first_contact(street, ego, lead, 0.4) is None]
    others = [*cast, *background(rng, street, [ego], cast)]
    # Nothing here is a danger, so the onset lies beyond the end.
    return Scene(name, street, ego, others, shown, onset=len(time))
