"""The templates. Each solves backwards from its conflict, on the road network alone, and is written as a storyboard."""
