"""The road network as values. `lw_core.roads` has the questions that can be asked of it, and builds it."""
