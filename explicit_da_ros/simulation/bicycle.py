"""The ego vehicle: a kinematic bicycle with actuator lag, drag and limited grip."""

import math
from dataclasses import dataclass

from explicit_da_ros.control.vehicle import FULL_BRAKE, FULL_THROTTLE, MAX_STEER, WHEELBASE, Command, drag

MASS = 1800.0  # kg
GRIP = 8.0  # m/s² sideways; beyond it the car runs wide
LAGS = (0.3, 0.1, 0.1)  # s, first-order time constants of the throttle, the steering and the brake
_SUBSTEP = 0.01  # s, so that the motion barely depends on the length of a tick


@dataclass
class Bicycle:
    """The state of the car's middle, in a right-handed frame."""

    x: float
    y: float
    yaw: float
    speed: float  # m/s along the heading, negative in reverse
    yaw_rate: float = 0.0
    acceleration: float = 0.0  # m/s², the mean over the last step

    def __post_init__(self) -> None:
        # A car that starts at speed is already cruising.
        self._actuators = (drag(self.speed) / FULL_THROTTLE if self.speed else 0.0, 0.0, 0.0)

    @property
    def velocity(self) -> tuple[float, float]:
        """Forward and to the left, m/s. The middle swings out, as the car turns about its rear axle."""
        return self.speed, self.yaw_rate * WHEELBASE / 2

    def step(self, command: Command, duration: float) -> None:
        count = math.ceil(duration / _SUBSTEP - 1e-9)
        dt, start_speed = duration / count, self.speed
        throttle, steer, brake = self._actuators
        throttle_rate, steer_rate, brake_rate = (1 - math.exp(-dt / lag) for lag in LAGS)
        for _ in range(count):
            throttle += (command.throttle - throttle) * throttle_rate
            steer += (command.steer - steer) * steer_rate
            brake += (command.brake - brake) * brake_rate
            speed = self.speed + (-1 if command.reverse else 1) * FULL_THROTTLE * throttle * dt
            # Brakes and drag stop the car, but never push it backwards.
            self.speed = math.copysign(max(abs(speed) - (FULL_BRAKE * brake + drag(speed)) * dt, 0.0), speed)
            limit = GRIP / max(abs(self.speed), 1e-3)
            self.yaw_rate = min(max(self.speed * math.tan(-steer * MAX_STEER) / WHEELBASE, -limit), limit)
            forward, left = self.velocity
            cos, sin = math.cos(self.yaw), math.sin(self.yaw)
            self.x += (forward * cos - left * sin) * dt
            self.y += (forward * sin + left * cos) * dt
            self.yaw += self.yaw_rate * dt
        self._actuators = (throttle, steer, brake)
        self.acceleration = (self.speed - start_speed) / duration
