"""What the ego sees after a drive, with outpainting and without."""

from collections.abc import Sequence

import numpy as np

from lw_core.evaluation import discrepancy
from lw_core.evaluation.crops import grids
from lw_core.evaluation.tables import Table
from lw_core.generation import animate
from lw_core.models.weights import Models
from lw_core.scene.scene import Scene
from lw_core.voxels.frames import frame

SECONDS = 10


def outpainting(scenes: Sequence[Scene], reference: discrepancy.Features, models: Models) -> Table:
    sets = {"at the start": list(scenes)}
    for name, outpaint in (("with", True), ("without", False)):
        drives = [animate(scene, SECONDS, seed=n, outpaint=outpaint, models=models) for n, scene in enumerate(scenes)]
        sets[f"after {SECONDS} s, {name}"] = drives
    ends = {name: discrepancy.features((grids(s, (s.steps - 1,)) for s in some), "3D") for name, some in sets.items()}
    return {
        name: {
            "view beyond the scene %": 100 - 100 * np.mean([frame(s, s.steps - 1).inside.mean() for s in sets[name]])
        }
        | row
        for name, row in discrepancy.by_view(reference, ends).items()
    }
