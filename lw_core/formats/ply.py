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
from lw_core.scene.palette import PALETTES
from lw_core.voxels.splat import FAINT

_HARMONIC_0 = 0.5 / np.sqrt(np.pi)


def write(clip: Clip, out: Path, palette: str) -> None:
    if clip.decoder is None:
        raise LatentWorldError("the ply export needs the models; call lw_core.export")
    clip.progress(0.0, "decoding")
    gaussians, labels = clip.decoder(clip.scene, round(clip.steps[0]))
    clip.progress(0.8, "writing")
    seen = gaussians.weight > FAINT
    if not seen.any():
        raise LatentWorldError("the scene has no Gaussians to export")
    _, sharpness, axes = np.linalg.svd(gaussians.whitening[seen].astype(float))
    turn = axes.transpose(0, 2, 1) * np.sign(np.linalg.det(axes))[:, None, None]
    fields = (
        gaussians.centre[seen],
        -np.log(sharpness),
        np.roll(Rotation.from_matrix(turn).as_quat(), 1, axis=1),
        logit(np.minimum(1 - 0.5 ** gaussians.weight[seen].astype(float), 0.9999)),
        (PALETTES[palette][labels[seen], None] / 255 - 0.5) / _HARMONIC_0,
        np.zeros((seen.sum(), 0, 3)),
    )
    data = export_splats(*(torch.tensor(field, dtype=torch.float32) for field in fields), format="ply")
    comment = f"comment {json.dumps(clip.description(WORLD_FRAME))}\nelement vertex"
    with staged_file(out) as staged:
        staged.write_bytes(data.replace(b"element vertex", comment.encode(), 1))
