"""The light in a simulated room: its direction, its colour cast and the camera's exposure."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Light:
    direction: tuple[float, float, float] = (0.3, -0.4, 0.866)  # a unit vector towards the lamp, in the world
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # factors on blue, green and red: cast times exposure

    def tint(self, colour: np.ndarray) -> np.ndarray:
        """An 8-bit BGR picture that was drawn under white light, as it looks under this one."""
        return cv2.transform(colour, np.diag(self.gains))


def random_light(rng: np.random.Generator, change: float = 1.0) -> Light:
    """A light that differs from the default by chance.

    change: 0 gives the default, 0.3 is a camera's own drift in exposure and white balance, and 1 is another lamp.
    """
    exposure, warmth, green = change * rng.normal(0, (0.2, 0.12, 0.03))
    direction = np.array(Light().direction) + change * rng.normal(0, (0.6, 0.6, 0.1))
    x, y, z = (direction / np.linalg.norm(direction)).tolist()
    blue_gain, green_gain, red_gain = np.exp(exposure + np.array([-warmth, green, warmth])).tolist()
    return Light((x, y, z), (blue_gain, green_gain, red_gain))
