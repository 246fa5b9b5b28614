"""Everything that runs the networks on scenes. Importing this package loads torch."""

from lw_core.generation.features.codec import encode, gaussians
from lw_core.generation.features.geometry import regenerate
from lw_core.generation.layout.streets import add_traffic, generate, inpaint
from lw_core.generation.loading import load_models
from lw_core.generation.motion.animation import animate, futures
from lw_core.generation.outpainting.new_ground import surround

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
