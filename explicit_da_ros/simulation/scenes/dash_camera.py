"""What real cameras do to a picture: wide lenses, bonnets, captions, glare, blur, noise and shake."""

import cv2
import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.simulation.camera import Lens
from explicit_da_ros.simulation.camera.textures import noise
from explicit_da_ros.simulation.scenes.street import DT, Mover, ripple

OVERSAMPLING = 1.4  # the renderer does not smooth edges, so it draws larger than the clip


class DashCamera:
    """A random camera. Render through `lens`, then `develop` each image into a frame of `size`."""

    def __init__(self, rng: Generator, size: tuple[int, int], bridge_share: float) -> None:
        """`bridge_share` is the chance of a clean camera that is mounted like the CARLA bridge's."""
        self._rng, self.size = rng, size
        width, height = size
        self._clean = rng.random() < bridge_share
        drawn = round(width * OVERSAMPLING), round(height * OVERSAMPLING)
        x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height) * height / width)
        radius = x**2 + y**2
        if self._clean:
            jitter = rng.choice([0, 1]) * rng.normal(0, (6, 0.15, 0.02))
            self.lens, barrel = Lens(*drawn, 90 + jitter[0], (2.0, 0.0, 2.0 + jitter[1]), jitter[2]), 0.0
        else:
            fov = rng.uniform(48, 115)
            mount = (rng.uniform(0.3, 1.3), rng.uniform(-0.35, 0.35), rng.uniform(1.1, 1.75))
            horizon = np.clip(rng.normal(0.1, 0.22), -0.4, 0.55)  # in half heights below the centre
            spread = np.tan(np.radians(fov) / 2)
            pitch, yaw = -np.arctan(horizon * spread * height / width), rng.normal(0, 0.06) * spread
            self.lens, barrel = Lens(*drawn, fov, mount, pitch, yaw), rng.uniform(0, fov / 300)
        scale = (1 + barrel * radius) / (1 + barrel * radius.max())
        self._source = np.stack(
            [(x * scale + 1) * (drawn[0] - 1) / 2, (y * scale * width / height + 1) * (drawn[1] - 1) / 2], -1
        ).astype(np.float32)
        self._gain, self._veil = (
            np.ones((height, width, 3), np.float32),
            np.zeros((height, width, 3), np.float32),
        )
        self.uncovered = np.ones((height, width), np.uint8)  # 0 where the bonnet or a border hides the road
        if not self._clean:
            self._dress(x, y * width / height, radius)

    def _dress(self, x: Floats, y: Floats, radius: Floats) -> None:
        rng = self._rng

        def stain(slope: float) -> Floats:
            return np.asarray(cv2.resize(noise(rng, slope), self.size))

        gain = rng.uniform(0.6, 1.5) * (1 - rng.uniform(0, 0.4) * radius)
        veil = rng.choice([0, 0, 0, 8, 20]) * (1 + stain(rng.uniform(1.5, 2.5))).clip(0)
        covered = np.zeros(x.shape, bool)
        if rng.random() < 0.65:
            covered = y > rng.uniform(0.55, 0.95) + rng.uniform(0, 0.2) * x**2
        if rng.random() < 0.12:
            covered |= y < rng.uniform(-1, -0.6) - rng.uniform(-0.1, 0.2) * x**2
        veil = np.where(covered, rng.uniform(5, 130) * (1 + 0.25 * stain(1.6)), veil)
        gain = np.where(covered, rng.uniform(0, 0.15), gain)
        if rng.random() < 0.08:
            border = np.abs(x) > rng.uniform(0.7, 0.9)
            gain, veil, covered = gain * ~border, veil * ~border, covered | border
        caption = np.zeros(x.shape, np.uint8)
        for _ in range(rng.integers(3)):
            corner = int(rng.uniform(0, 0.7) * self.size[0]), int(rng.choice([0.07, 0.97]) * self.size[1])
            cv2.putText(caption, str(rng.integers(10**14)), corner, 0, self.size[0] / 1100, 255)
        self._gain *= gain[..., None] * rng.uniform(0.9, 1.1, 3)
        self._veil += np.maximum(veil, caption)[..., None]
        self.uncovered[covered] = 0
        self._blur = rng.choice([0.1, 0.1, 0.5, 0.9])
        grain = rng.choice([0, 2, 5]) * rng.standard_normal((2 * self.size[1], self.size[0], 1), np.float32)
        self._grain, self._flicker = np.repeat(grain, 3, axis=2), rng.choice([0, 0.01, 0.04])
        self._exposure = 1.0

    def shake(self, ego: Mover) -> Floats:
        """Yaw, pitch and roll (steps, 3) of the body on its springs. The nose dives under braking."""
        rng, time = self._rng, np.arange(len(ego.s)) * DT
        speed = np.gradient(ego.s, DT)
        if self._clean and rng.random() < 0.5:
            return np.zeros((len(time), 3))
        rough = rng.choice([0.0005, 0.0015] if self._clean else [0.001, 0.003, 0.007]) * np.tanh(speed / 4)
        sway = np.stack([ripple(rng, time, 0.25, 2) * share for share in (0.5, 1.0, 0.8)], axis=1)
        angles = rough[:, None] * (sway + 0.3 * rng.standard_normal(sway.shape))
        angles[:, 1] -= rng.uniform(0.001, 0.004) * np.convolve(
            np.gradient(speed, DT), np.ones(3) / 3, "same"
        )
        return angles + np.array([0, 0, 0 if self._clean else rng.normal(0, 0.025)])

    def distort(self, image: Pixels) -> Pixels:
        """An image through `lens` as this camera's glass would show it."""
        return np.asarray(cv2.remap(image, self._source, None, cv2.INTER_LINEAR))

    def develop(self, image: Pixels) -> Pixels:
        """A distorted BGRA image as a finished BGR frame."""
        frame: Pixels = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGRA2BGR))
        if self._clean:
            return frame
        self._exposure += 0.2 * (1 - self._exposure) + self._flicker * self._rng.standard_normal()
        row = self._rng.integers(self.size[1])
        light = cv2.multiply(
            cv2.GaussianBlur(frame, (5, 5), self._blur), self._gain, scale=self._exposure, dtype=cv2.CV_32F
        )
        return np.asarray(cv2.add(light + self._veil, self._grain[row : row + self.size[1]], dtype=cv2.CV_8U))
