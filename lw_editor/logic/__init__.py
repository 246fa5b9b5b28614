"""The storyboard in the window: blocks on the timeline, and the forms that edit them."""
