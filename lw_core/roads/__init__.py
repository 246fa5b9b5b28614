"""Questions about the road network, and the making of one. Nothing here knows of voxels."""
