"""A folder of weights: one safetensors file a network."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

from lw_core.assets import ASSETS
from lw_core.errors import LatentWorldError
from lw_core.models.features import BodyNet, FeatureNet
from lw_core.models.forecast import ForecastNet
from lw_core.models.layers import has_fast_bf16
from lw_core.models.layout import LayoutNet
from lw_core.models.motion import MotionNet
from lw_core.models.roadside import RoadsideNet
from lw_core.models.roaming import RoamingNet
from lw_core.models.traffic import TrafficNet
from lw_core.models.vae import Vae

NETWORKS: dict[str, type[nn.Module]] = {
    "vae": Vae,
    "features": FeatureNet,
    "bodies": BodyNet,
    "layout": LayoutNet,
    "roadside": RoadsideNet,
    "traffic": TrafficNet,
    "motion": MotionNet,
    "roaming": RoamingNet,
    "forecast": ForecastNet,
}
ON_THE_VAE = ("features", "bodies")
"""These generate the VAE's features, so they belong to the one VAE that they were trained on."""
IN_BYTES = ("roaming",)
"""Their matrices are stored in 8 bits, with a scale for each row."""


@dataclass(frozen=True, eq=False)
class Models:
    vae: Vae
    features: FeatureNet
    bodies: BodyNet
    layout: LayoutNet
    roadside: RoadsideNet | None
    """In a folder without one, `layout` makes all that is beside the roads, a cell at a time."""
    traffic: TrafficNet
    motion: MotionNet
    roaming: RoamingNet
    forecast: ForecastNet
    identity: str
    """The VAE's, since that is what gives features their meaning."""
    device: torch.device


def network_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"


def has_network(folder: Path, name: str) -> bool:
    """False only for the one network that a whole set may lack."""
    return name != "roadside" or network_path(folder, name).exists()


def stored_path(folder: Path, name: str) -> Path:
    """Where a network is read from.

    A folder from before G_M knew lanes has the roaming network under G_M's name, and borrows the shipped G_M.
    One with no forecast network borrows that too.
    """
    if name == "forecast" and not network_path(folder, name).exists():
        return network_path(ASSETS, name)
    if name in ("motion", "roaming") and _is_roaming(network_path(folder, "motion")):
        return network_path(ASSETS if name == "motion" else folder, "motion")
    return network_path(folder, name)


def _is_roaming(path: Path) -> bool:
    try:
        return "ground_in.weight" in read_tensors(path)
    except (OSError, SafetensorError):
        return False


def vae_identity(folder: Path) -> str:
    return hashlib.sha256(network_path(folder, "vae").read_bytes()).hexdigest()[:16]


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Read, never mapped: Windows cannot replace a file while a tensor maps it."""
    return load(path.read_bytes())


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata))
    partial.replace(path)


def save_network(network: nn.Module, folder: Path, name: str) -> None:
    stored = {key: tensor.half() for key, tensor in network.state_dict().items()}
    for key, tensor in network.state_dict().items():
        if name in IN_BYTES and tensor.dim() == 2:
            scale = tensor.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
            stored[key], stored[f"{key}/scale"] = (tensor / scale).round().to(torch.int8), scale
    write_tensors(network_path(folder, name), stored, {"vae": vae_identity(folder)} if name in ON_THE_VAE else {})


def load_network(folder: Path, name: str, device: torch.device) -> Any:
    path = stored_path(folder, name)
    if not path.is_file():
        raise LatentWorldError(f"{folder} has no {path.name}")
    network = NETWORKS[name]()
    try:
        stored = read_tensors(path)
        weights = {key: stored[key].float() * stored.get(f"{key}/scale", 1) for key in stored if "/" not in key}
        network.load_state_dict(weights, assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise LatentWorldError(f"{path} is damaged, or is not this version's {name} network") from error
    return network.to(device)


def read_models(folder: Path, device: torch.device) -> Models:
    networks: dict[str, Any] = {
        name: load_network(folder, name, device) if has_network(folder, name) else None for name in NETWORKS
    }
    if has_fast_bf16(device):
        # Cast once here what autocast would cast on every call.
        for part in (networks[name].grid for name in ("features", "layout", "traffic")):
            part.bfloat16()
        for part in networks["roaming"].children():
            if part is not networks["roaming"].plan_out:
                part.bfloat16()
    identity = vae_identity(folder)
    for name in ON_THE_VAE:
        with safe_open(network_path(folder, name), "pt") as file:
            if (file.metadata() or {}).get("vae") != identity:
                raise LatentWorldError(
                    f"{network_path(folder, name)} was trained on another VAE than the one beside it"
                )
    return Models(**networks, identity=identity, device=device)
