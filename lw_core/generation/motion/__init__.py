"""Motion diffusion: each actor gets a path through the road network, and G_M drives it along that among the others."""
