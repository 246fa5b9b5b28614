"""`lw bench`: how long every feature takes, beside the yardstick P and the targets."""
