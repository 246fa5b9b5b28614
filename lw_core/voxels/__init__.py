"""Everything that works on voxels: the splat, ground, actor extraction and frames."""
