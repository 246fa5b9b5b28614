"""How good generated streets are, measured on their voxels."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage

from lw_core.evaluation.tables import percent
from lw_core.scene.boxes import corners, plan_boxes, separation
from lw_core.scene.classes import FREE, ROAD, VEHICLES, Label
from lw_core.scene.lattice import GRID, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap
from lw_core.voxels.frames import frame
from lw_core.voxels.inferring import inferred_network

EXITS = {"street": (2,), "curve": (2,), "motorway": (2,), "t-junction": (3,), "crossroads": (4,), "roundabout": (3, 4)}
ALONG = np.radians(25)


def streets(scenes: Iterable[Scene]) -> dict[str, float]:
    rows = [_measure(scene) for scene in scenes]
    total = {key: float(np.nansum([row[key] for row in rows])) for key in rows[0]} | {"scenes": len(rows)}
    return {
        "ego on the road %": percent(total, "ego_on_road", "scenes"),
        "road leads on %": percent(total, "road_leads_on", "scenes"),
        "with a junction %": percent(total, "junction", "scenes"),
        "with a dead end %": percent(total, "dead_end", "scenes"),
        "with the exits of its kind %": percent(total, "delivered", "asked"),
        **ground_quality(total),
        "actors a scene": total["actors"] / len(rows),
        "vehicles overlapping %": percent(total, "overlapping", "vehicles"),
        "vehicles on and along the road %": percent(total, "well_placed", "vehicles"),
    }


def ground_tally(labels: np.ndarray) -> dict[str, float]:
    """Counts of columns in one frame, for `ground_quality`."""
    road, sidewalk = (labels == ROAD).any(2), (labels == Label.SIDEWALK).any(2)
    bare = (labels == FREE).all(2)
    smooth = ndimage.gaussian_filter(road.astype(float), 3, mode="nearest") > 0.5
    outline = ndimage.binary_fill_holes(ndimage.binary_closing(np.pad(road, 12, "edge"), iterations=10))[12:-12, 12:-12]
    kerb = outline ^ ndimage.binary_erosion(outline, border_value=1)
    lined = sidewalk.sum() > 100
    return {
        "road": road.sum(),
        "holes": (bare & ndimage.binary_fill_holes(ndimage.binary_closing(road, iterations=2))).sum(),
        "kerb": kerb.sum(),
        "rough": ((road ^ smooth) & ndimage.binary_dilation(kerb, iterations=4)).sum(),
        "lined_kerb": kerb.sum() * lined,
        "kerb_with_sidewalk": (kerb & (ndimage.distance_transform_edt(~sidewalk) <= 9)).sum() * lined,
    }


def ground_quality(total: dict[str, float]) -> dict[str, float]:
    """Holes as a percentage of the road; the percentage of kerb with sidewalk within 3.6 m, in scenes that have
    sidewalks; and the columns that smoothing over 1.2 m would change, for every 100 columns of kerb."""
    return {
        "holes %": percent(total, "holes", "road"),
        "kerb with a sidewalk %": percent(total, "kerb_with_sidewalk", "lined_kerb"),
        "kerb roughness": percent(total, "rough", "kerb"),
    }


def _measure(scene: Scene) -> dict[str, float]:
    labels = scene.background.block((0, 0), GRID[:2]).labels
    road = (labels == ROAD).any(2)
    actors = list(scene.actors.values())
    boxes = plan_boxes(np.array([actor.first_pose for actor in actors]), np.array([actor.size for actor in actors]))
    vehicle = np.isin([actor.label for actor in actors], VEHICLES)
    wheels = voxel_index(corners(boxes * [1, 1, 1, 0.6, 0.7])).clip(0, GRID[0] - 1)
    on_road = road[wheels[..., 0], wheels[..., 1]].all(1)
    parts = ndimage.label(road)[0]
    own = (parts == parts[100, 100]) & road
    exits, asked = road_exits(road), scene.conditions.road
    return ground_tally(labels) | {
        "ego_on_road": on_road[0],
        "road_leads_on": own[-1].any() or own[:, 0].any() or own[:, -1].any(),
        "junction": exits > 2,
        "dead_end": _has_dead_end(scene),
        "asked": asked in EXITS,
        "delivered": exits in EXITS.get(asked or "", ()),
        "actors": len(actors) - 1,
        "vehicles": vehicle.sum(),
        "overlapping": (vehicle & ((separation(boxes[:, None], boxes) < 0).sum(1) > 1)).sum(),
        "well_placed": (vehicle & on_road & _along(road, boxes)).sum(),
    }


def road_exits(road: np.ndarray) -> int:
    """How many roads leave a frame (X, Y). Two carriageways and their median count as one."""
    rim = np.concatenate([road[0], road[:, -1], road[-1, ::-1], road[::-1, 0]])
    joined = ndimage.maximum_filter1d(rim, 15, mode="wrap")
    return int((joined & ~np.roll(joined, 1)).sum())


def _has_dead_end(scene: Scene) -> bool:
    """Whether a lane that is read from the voxels leads nowhere, well inside the frame."""
    lanes = inferred_network(scene.background, scene.side).lanes.values()
    return any(x.kind == "driving" and not x.successors and np.abs(x.centre[-1, :2]).max() < 30 for x in lanes)


def _along(road: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether each box lies along the nearby kerbs. Where those disagree, as in a junction, any heading does."""
    dx, dy = np.gradient(ndimage.gaussian_filter(road.astype(float), 2, mode="nearest"))
    normal = dx + 1j * dy
    at = tuple(voxel_index(boxes[:, :2]).clip(0, GRID[0] - 1).T)
    doubled, strength = ndimage.gaussian_filter(normal**2, 10)[at], ndimage.gaussian_filter(np.abs(normal) ** 2, 10)[at]
    return (np.abs(doubled) < 0.8 * strength) | (np.abs(wrap(2 * boxes[:, 2] - np.angle(-doubled))) < 2 * ALONG)


def view_quality(scene: Scene, steps: Sequence[int]) -> dict[str, float]:
    """`ground_quality` within 24 m of the ego at those steps, and the percentage of its frames beyond the scene.

    The ground is read on the world's own lattice, since a turned frame adds steps to every kerb.
    """
    columns = voxel_index(scene.ego.track.poses[list(steps), :2]) - 60
    rows = [ground_tally(scene.background.block((i, j), (120, 120)).labels) for i, j in columns.tolist()]
    unknown = 100 * float(np.mean([1 - frame(scene, step).inside.any(2).mean() for step in steps]))
    return ground_quality({key: sum(row[key] for row in rows) for key in rows[0]}) | {
        "view beyond the scene %": unknown
    }
