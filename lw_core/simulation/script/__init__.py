"""The script controller: it plays a storyboard, one world at a time, on a clock ten times as fine as the scene's."""
