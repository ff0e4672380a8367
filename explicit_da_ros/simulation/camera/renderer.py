"""Drawing lanes and actors from a vehicle's pose."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.road.lane import Lane
from explicit_da_ros.simulation.camera import bodies, meshes, textures
from explicit_da_ros.simulation.camera.looks import Look
from explicit_da_ros.simulation.camera.scenery import Clearing, Scenery, backdrop

NEAR, FAR, DRAW_DISTANCE = 0.15, 3000.0, 220.0  # m
PASSES = ("SOLID", "ACTOR", "CUTOUT", "SHADOW", "GROUND", "SKYLINE", "SKY")
DARKEN: Any = (moderngl.ZERO, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ZERO, moderngl.ONE)  # spares alpha
USUAL_SIZE = {True: (4.6, 1.85, 1.5), False: (0.5, 0.6, 1.75)}  # m, by `is_vehicle`, where none is given


@dataclass(frozen=True)
class Lens:
    """A pinhole camera and its place on the vehicle. The defaults are the CARLA bridge's front camera."""

    width: int = 800
    height: int = 600
    fov: float = 90.0  # degrees, horizontal
    mount: tuple[float, float, float] = (2.0, 0.0, 2.0)  # m forward, left and up from the ground centre
    pitch: float = 0.0  # rad, nose down
    yaw: float = 0.0  # rad, to the left

    def view(self, position: Floats, yaw: float, pitch: float = 0.0, roll: float = 0.0) -> Floats:
        """The 4 x 4 matrix from the map to clip space: x to the right, y down, and w the depth in metres."""
        eye = position + _rotation(yaw, pitch, roll) @ self.mount
        forward, left, up = _rotation(yaw + self.yaw, pitch + self.pitch, roll).T
        zoom = 1 / np.tan(np.radians(self.fov) / 2)
        axes = np.stack([-zoom * left, -zoom * self.width / self.height * up, forward, forward])
        view = np.column_stack([axes, -axes @ eye])
        view[2] *= (FAR + NEAR) / (FAR - NEAR)
        view[2, 3] -= 2 * FAR * NEAR / (FAR - NEAR)
        return view


def _rotation(yaw: float, pitch: float, roll: float) -> Floats:
    (cy, cp, cr), (sy, sp, sr) = np.cos([yaw, pitch, roll]), np.sin([yaw, pitch, roll])
    heading = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    return heading @ [[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]] @ [[1, 0, 0], [0, cr, -sr], [0, sr, cr]]


class _Studio:
    """What all cameras of a process share: the context, the shaders, and the latest set of textures."""

    def __init__(self) -> None:
        try:
            self.context = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises nothing more specific
            raise InputError(
                f"cannot start OpenGL ({error}); install libegl1, libegl-mesa0, libgl1 and libgl1-mesa-dri"
            ) from error
        source = Path(__file__).with_name("surface.glsl").read_text()
        self.programs = {
            name: self.context.program(
                f"#version 330\n#define VERTEX\n#define {name}\n{source}",
                f"#version 330\n#define {name}\n{source}",
            )
            for name in PASSES
        }
        self._uniforms: dict[str, dict[str, Any]] = {
            drawn: {name: program[name] for name in program} for drawn, program in self.programs.items()
        }
        self.look: Look | None = None
        self.designs: dict[str, list[_Batch]] = {}
        self._surfaces: moderngl.TextureArray | None = None

    def use(self, look: Look) -> None:
        if look is self.look:
            return
        if self.look is None or look.texture_seed != self.look.texture_seed:
            self._paint(look.texture_seed)
        self.set(PASSES, sun=look.sun, ambient=look.ambient, haze=look.haze)
        self.set(PASSES, visibility=look.visibility, headlights=look.headlights)
        self.look = look

    def _paint(self, seed: int) -> None:
        for batch in (batch for batches in self.designs.values() for batch in batches):
            batch.release()
        if self._surfaces is not None:
            self._surfaces.release()
        rng = np.random.default_rng([seed, 4])
        painted = textures.paint_surfaces(rng)
        self.designs = {kind: [] for kind in bodies.DESIGNS}
        for kind, count in bodies.DESIGNS.items():
            for _ in range(count):
                mesh, texture = bodies.design(rng, kind, len(painted))
                painted.append(texture)
                self.designs[kind].append(_Batch(self, "ACTOR", mesh))
        texels = (np.clip(painted, 0, 1) * 255).astype(np.uint8)
        self._surfaces = self.context.texture_array((textures.SIDE, textures.SIDE, len(texels)), 4, texels)
        self._surfaces.build_mipmaps()
        self._surfaces.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
        self._surfaces.use()

    def set(self, passes: Sequence[str], **values: Floats | float) -> None:
        for name, value in values.items():
            content = np.asarray(value, np.float32).tobytes("F")
            for drawn in passes:
                # The compiler drops the uniforms that a pass does not read.
                if uniform := self._uniforms[drawn].get(name):
                    uniform.write(content)


_studio = cache(_Studio)


class _Batch:
    """A mesh in graphics memory."""

    def __init__(self, studio: _Studio, name: str, mesh: Floats | None = None) -> None:
        context, self.name = studio.context, name
        self._vertices = context.buffer(reserve=4, dynamic=True)
        self._array = context.vertex_array(
            studio.programs[name], [(self._vertices, *meshes.LAYOUT)], skip_errors=True
        )
        self._count = 0
        if mesh is not None:
            self.fill(mesh)

    def fill(self, mesh: Floats) -> None:
        triangles = mesh.take([0, 1, 2, 0, 2, 3], axis=1)
        self._vertices.orphan(max(triangles.nbytes, 4))
        self._vertices.write(triangles)
        self._count = 6 * len(mesh)

    def draw(self) -> None:
        if self._count:
            self._array.render(vertices=self._count)

    def release(self) -> None:
        self._array.release()
        self._vertices.release()


class Camera:
    """A view of one road in one look. Use it from one thread, and close it or use it in a `with`."""

    def __init__(
        self, lanes: Sequence[Lane], look: Look, lens: Lens | None = None, clearings: Sequence[Clearing] = ()
    ) -> None:
        self.look, self.lens = look, lens or Lens()
        self._studio = studio = _studio()
        self._scenery = {name.upper(): mesh for name, mesh in Scenery(lanes, look, clearings).meshes.items()}
        self._centres = {name: mesh[..., :3].mean(axis=1) for name, mesh in self._scenery.items()}
        self._range = {name: self._visible_range(mesh) for name, mesh in self._scenery.items()}
        self._still = {name: _Batch(studio, name) for name in self._scenery}
        self._backdrop = [_Batch(studio, name.upper(), mesh) for name, mesh in backdrop(look).items()]
        self._actor_shadows = _Batch(studio, "SHADOW")
        self._shadow_layer = textures.layers(np.random.default_rng(look.seed), "soft_box")
        self._culled_at = np.full(3, np.inf)
        context, size = studio.context, (self.lens.width, self.lens.height)
        self._buffers = (context.renderbuffer(size), context.depth_renderbuffer(size))
        self._canvas = context.framebuffer(*self._buffers)

    def render(
        self, position: Floats, yaw: float, actors: Objects, pitch: float = 0.0, roll: float = 0.0
    ) -> Pixels:
        """The BGRA image from a vehicle whose ground centre is at `position` (3,), among the other actors."""
        image = self.render_with_mask(position, yaw, actors, pitch, roll)
        image[..., 3] = 255
        return image

    def render_with_mask(
        self, position: Floats, yaw: float, actors: Objects, pitch: float = 0.0, roll: float = 0.0
    ) -> Pixels:
        """As `render`, but alpha is 0 where an actor shows."""
        studio, look, context = self._studio, self.look, self._studio.context
        position = np.nan_to_num(np.asarray(position, float))
        view = self.lens.view(position, yaw, pitch, roll)
        studio.use(look)
        self._cull(position, yaw + self.lens.yaw)
        studio.set(list(self._still), view=view)
        centred = view @ np.column_stack([np.eye(4, 3), [*position, 1]])
        studio.set([batch.name for batch in self._backdrop], view=centred, origin=position[:2] % 1000)

        self._canvas.use()
        red, green, blue = look.zenith
        self._canvas.clear(red, green, blue, 1.0)
        context.enable_only(moderngl.DEPTH_TEST)
        # Near things come first, so that the depth test spares the shading of what they hide.
        self._draw_actors(actors, view, position[2])
        for batch in (self._still["SOLID"], self._still["CUTOUT"], *self._backdrop):
            batch.draw()
        context.enable(moderngl.BLEND)
        context.blend_func = DARKEN
        self._canvas.depth_mask = False
        self._still["SHADOW"].draw()
        self._actor_shadows.draw()
        self._canvas.depth_mask = True

        image = np.empty((self.lens.height, self.lens.width, 4), np.uint8)
        self._canvas.read_into(image, components=4)
        return image

    @staticmethod
    def _visible_range(mesh: Floats) -> Floats:
        """How far off each quad still covers a pixel or so. Smaller ones cost time and only flicker."""
        corners, upward = mesh[..., meshes.POSITION], np.abs(mesh[:, 0, meshes.NORMAL][:, 2])
        area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]), axis=1)
        # What lies flat is seen at a grazing angle.
        reach = np.where(upward > 0.9, 60 * np.cbrt(area), 110 * np.sqrt(area))
        return np.minimum(15 + reach, DRAW_DISTANCE)

    def _cull(self, position: Floats, yaw: float) -> None:
        """Keep in graphics memory only the scenery that may come into view before the next culling."""
        pose = np.array([position[0], position[1], yaw])
        if (np.abs(pose - self._culled_at) < (10.0, 10.0, 0.2)).all():
            return
        self._culled_at = pose
        for name, mesh in self._scenery.items():
            ahead, aside, _ = ((self._centres[name] - position) @ _rotation(yaw, 0, 0)).T
            half_angle = min(np.radians(self.lens.fov) / 2 + 0.25, np.pi / 2)
            inside = np.abs(aside) * np.cos(half_angle) - ahead * np.sin(half_angle) < 35
            distance = np.hypot(ahead, aside)
            shown = np.flatnonzero(inside & (distance < self._range[name]))
            self._still[name].fill(mesh[shown[distance[shown].argsort(kind="stable")]])

    def _draw_actors(self, actors: Objects, view: Floats, ground: float) -> None:
        position = np.where(np.isnan(actors.position) & [False, False, True], ground, actors.position)
        x, _, _, depth = view @ np.column_stack([position, np.ones(len(position))]).T
        reach = actors.size[:, 0] + 5
        shown = np.flatnonzero((depth < DRAW_DISTANCE) & (np.abs(x) < depth + 2 * reach) & (depth > -reach))
        models = np.tile(np.eye(4), (len(shown), 1, 1))
        for model, index in zip(models, shown[depth[shown].argsort()], strict=True):
            is_vehicle = bool(actors.is_vehicle[index])
            size = np.where(actors.size[index] > 0, actors.size[index], USUAL_SIZE[is_vehicle])
            yaw = 0.0 if np.isnan(actors.yaw[index]) else actors.yaw[index]
            cos, sin = np.cos(yaw), np.sin(yaw)
            turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            model[:3, :3], model[:3, 3] = turn * size, position[index]
            designs = self._studio.designs[bodies.kind_of(size, is_vehicle)]
            self._studio.set(["ACTOR"], view=view @ model, sun=self.look.sun @ turn)
            designs[zlib.crc32(f"{self.look.seed} {actors.ids[index]}".encode()) % len(designs)].draw()
        along, across = 1.12 * models[:, :3, 0], 1.25 * models[:, :3, 1]
        corner = models[:, :3, 3] - (along + across) / 2 + self.look.sun * (-0.3, -0.3, 0) + 0.06 * meshes.UP
        darkness = np.full(3, 0.55 + 0.35 * float(np.linalg.norm(self.look.sun)))
        shadows = meshes.quads(meshes.sheet(corner, along, across), self._shadow_layer, darkness)
        self._actor_shadows.fill(shadows)

    def close(self) -> None:
        resources: list[Any] = [*self._still.values(), *self._backdrop, self._actor_shadows]
        for resource in (*resources, self._canvas, *self._buffers):
            resource.release()

    def __enter__(self) -> "Camera":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
