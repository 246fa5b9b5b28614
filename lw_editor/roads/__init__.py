"""The Road tool. It has no road logic: every edit is one of `lw_core.voxels.road_edits`."""
