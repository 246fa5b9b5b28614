"""Whether actors keep their identity through time, read from the voxels of their frames."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from lw_core.evaluation.tables import percent
from lw_core.scene.actor import EGO
from lw_core.scene.classes import MOVERS
from lw_core.scene.lattice import GRID, ORIGIN, VOXEL
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import frame

STRIDE = 5
_TOUCHING = np.ones((3, 3, 3))


def identity(scenes: Iterable[Scene]) -> dict[str, float]:
    """Percentages of sightings, which are actors wholly inside a frame, twice a second.

    An actor has vanished if it has no voxel, is split if its voxels are in pieces, and has merged if they touch those
    of another of its class. Its instance id would still tell it apart.
    """
    totals: Counter[str] = Counter()
    for scene in scenes:
        for step in range(0, scene.steps, STRIDE):
            view = frame(scene, step)
            regions, to_grid = ndimage.find_objects(view.instances, scene.next_id), np.linalg.inv(view.to_world)
            for actor in scene.actors.values():
                if actor.id == EGO or actor.label not in MOVERS or not (pose := actor.track.at(step)):
                    continue
                place, reach = (to_grid @ [*pose[:3], 1])[:3] - ORIGIN, np.array([1, 1, 0]) * actor.size[0] / 2
                if (place < reach).any() or (place > np.array(GRID) * VOXEL - reach).any():
                    continue
                totals["sightings"] += 1
                if regions[actor.id - 1] is None:
                    totals["vanished"] += 1
                    continue
                near = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in regions[actor.id - 1])
                own, kin = view.instances[near] == actor.id, view.semantics[near] == actor.label
                totals["split"] += ndimage.label(own, _TOUCHING)[1] > 1
                totals["merged"] += (ndimage.binary_dilation(own, _TOUCHING) & kin & ~own).any()
    faults = {f"{fault} %": percent(totals, fault, "sightings") for fault in ("vanished", "split", "merged")}
    return {"sightings": totals["sightings"], **faults}
