"""The scene's Gaussians at one moment, coloured by class, for splat viewers."""

import json
from pathlib import Path

import numpy as np
import torch
from gsplat import export_splats
from scipy.spatial.transform import Rotation
from scipy.special import logit

from lw_core.errors import LatentWorldError
from lw_core.formats.clip import WORLD_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.look.splats import Splats
from lw_core.progress import within
from lw_core.scene.palette import PALETTES

_HARMONIC_0 = 0.5 / np.sqrt(np.pi)


def write(clip: Clip, out: Path, palette: str) -> None:
    gaussians, labels = clip.gaussians(clip.scene, clip.steps[0], within(clip.progress, 0.0, 0.8))
    clip.progress(0.8, "writing")
    if not len(labels):
        raise LatentWorldError("the scene has no Gaussians to export")
    splats = Splats.of(gaussians, PALETTES[palette][labels])
    _, sharpness, axes = np.linalg.svd(gaussians.whitening.astype(float))
    turn = axes.transpose(0, 2, 1) * np.sign(np.linalg.det(axes))[:, None, None]
    fields = (
        splats.centre,
        -np.log(sharpness),
        np.roll(Rotation.from_matrix(turn).as_quat(), 1, axis=1),
        logit(splats.opacity),
        (splats.colour[:, None] - 0.5) / _HARMONIC_0,
        np.zeros((len(labels), 0, 3)),
    )
    data = export_splats(*(torch.tensor(field, dtype=torch.float32) for field in fields), format="ply")
    comment = f"comment {json.dumps(clip.description(WORLD_FRAME))}\nelement vertex"
    with staged_file(out) as staged:
        staged.write_bytes(data.replace(b"element vertex", comment.encode(), 1))
