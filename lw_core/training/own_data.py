"""A corpus from the user's own frames, drives and logs, so that they train through the same code as SUMO's towns."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.formats.recognition import recognise
from lw_core.generation.level import Level, columns_of
from lw_core.models.patches import actor_patch
from lw_core.progress import Progress, silent
from lw_core.scene.classes import MOVERS
from lw_core.scene.lattice import CELL, VOXEL, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.training.corpus.town import NO_FLOW, OWN, Town

FRAME_STRIDE, MOST_FRAMES = 2, 20
LONGEST_SIDE = 640
"""In cells: 2 km."""


def add_to_corpus(data: Path, corpus: Path, progress: Progress = silent) -> list[str]:
    """Make a training town of each scene in `data` or below it. Returns a line for each file that was left out."""
    scenes, refusals = [], []
    for found in sources(data):
        if isinstance(found, str):
            refusals.append(found)
        else:
            scenes.append(found)
    folder = corpus / "train"
    made = 0
    for done, (path, name) in enumerate(scenes):
        progress(done / len(scenes), "importing")
        stem = "-".join(["own", data.resolve().name, *path.relative_to(data).parts, name or ""])
        try:
            if not (folder / f"{stem}.npz").exists():
                scene = formats.load(path, scene=name)
                town = town_of(scene)
                folder.mkdir(parents=True, exist_ok=True)
                for number, frame in enumerate(_frames(scene, path, name)):
                    town_of(frame).save(folder / f"{stem}-frame{number}.npz")
                town.save(folder / f"{stem}.npz")
            made += 1
        except LatentWorldError as error:
            refusals.append(str(error))
    if not made:
        raise LatentWorldError(f"nothing in {data} can be imported" + (f": {refusals[0]}" if refusals else ""))
    return refusals


def sources(path: Path) -> Iterator[tuple[Path, str | None] | str]:
    """Each scene's path and name. A folder that is no source itself is searched."""
    try:
        names = formats.scene_names(path)
        yield from ((path, name) for name in names) if names else [(path, None)]
    except LatentWorldError as error:
        if not path.is_dir():
            yield str(error)
        for child in sorted(path.glob("[!.]*")):
            yield from sources(child)


def _frames(scene: Scene, path: Path, name: str | None) -> Iterator[Scene]:
    """Single frames of an occupancy sequence. Its fused world is far cleaner than a frame that users will open."""
    if scene.steps > 1 and recognise(path)[0] == "occupancy":
        with contextlib.suppress(LatentWorldError):  # The sequence has ended.
            for number in range(0, FRAME_STRIDE * MOST_FRAMES, FRAME_STRIDE):
                yield formats.load(path, scene=name, frame=number)


def town_of(scene: Scene) -> Town:
    """The scene levelled, and mirrored if its traffic keeps left."""
    cells = scene.background.latents.cell
    if not len(cells) or np.ptp(cells, axis=0).max() >= LONGEST_SIDE:
        raise LatentWorldError(f"{scene.name} has no background, or is over {LONGEST_SIDE * CELL * VOXEL:.0f} m long")
    first, shape = cells.min(0) - 1, np.ptp(cells, axis=0) + 3
    level = Level.of(scene.background, (int(first[0]), int(first[1])), (int(shape[0]), int(shape[1])))
    labels, lanes = level.labels, level.latents.lanes(level.first, level.shape)
    actors = [actor for actor in scene.actors.values() if actor.label in MOVERS]
    poses = np.stack([actor.track.during(0, scene.steps)[:, [0, 1, 3]] for actor in actors], 1)
    poses[..., :2] -= voxel_centre(np.array(level.corner) - 0.5)
    if scene.side == "left":
        labels, lanes = labels[:, ::-1], -lanes[:, ::-1]
        poses = poses * [1, -1, -1] + [0, labels.shape[1] * VOXEL, 0]
    flowing = np.isfinite(lanes)
    recorded = [actor for actor in actors if actor.recorded]
    roams = np.hypot(*(np.nanmax(poses[..., :2], 0) - np.nanmin(poses[..., :2], 0)).T) > 1
    return Town(
        labels,
        columns_of(np.where(flowing, np.rint(np.degrees(lanes) / 2) % 180, NO_FLOW).astype(np.uint8)),
        np.column_stack([(np.argwhere(flowing) + 0.5) * CELL * VOXEL, lanes[flowing]]).astype(np.float32),
        np.empty((0, 3), np.float32),
        poses.astype(np.float32),
        np.array([actor.label for actor in actors], np.uint8),
        np.array([actor.size for actor in actors], np.float32),
        np.array([actor.intent.parked for actor in actors]) | ~roams & (scene.seconds >= 5),
        np.zeros(len(actors), bool),
        np.array(OWN),
        np.array(True),
        np.array([np.packbits(actor_patch(actor)) for actor in recorded], np.uint8).reshape(-1, 128),
        np.flatnonzero([actor.recorded for actor in actors]),
    )
