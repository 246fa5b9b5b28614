"""Everything that runs the networks on scenes. Importing this package loads torch."""

from lw_core.generation.animation import animate, futures
from lw_core.generation.codec import encode, gaussians
from lw_core.generation.geometry import regenerate
from lw_core.generation.loading import load_models
from lw_core.generation.outpainting import surround
from lw_core.generation.streets import add_traffic, generate, inpaint

__all__ = [
    "add_traffic",
    "animate",
    "encode",
    "futures",
    "gaussians",
    "generate",
    "inpaint",
    "load_models",
    "regenerate",
    "surround",
]
