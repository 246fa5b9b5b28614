"""Paths and meetings: their lines, their timing, and the stories that they are played as."""
