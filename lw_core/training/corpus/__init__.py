"""Towns and traffic from SUMO, dressed and voxelised."""
