"""One simulation: worlds of actors, each moved by one controller, stepped by the caller. No torch and no voxels."""
