"""Sweeps: scenes, templates and OpenSCENARIO files, run over their parameters and judged."""
