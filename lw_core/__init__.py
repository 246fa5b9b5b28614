"""LatentWorld without a window: scenes, models, formats and the command line."""
