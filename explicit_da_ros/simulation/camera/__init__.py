"""The embedded simulator's camera. It needs OpenGL through EGL, but no display and no GPU."""

from explicit_da_ros.simulation.camera.looks import STYLES, Look, random_look
from explicit_da_ros.simulation.camera.renderer import Camera, Lens

__all__ = ["STYLES", "Camera", "Lens", "Look", "random_look"]
