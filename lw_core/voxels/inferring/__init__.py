"""A road network read from the ground's voxels, for scenes that have no map.

`ground_plan` sees the ground from above, `spans` measures the road from kerb to kerb, and `tracing` strings the spans
into `stretches`. `links` and `tidying` make a graph of those, `cross_sections` divides each into `lanes`, and `network`
runs these steps. Places and directions in the plane are complex numbers throughout.
"""

from lw_core.voxels.inferring.network import inferred_network
from lw_core.voxels.inferring.updating import updated_network

__all__ = ["inferred_network", "updated_network"]
