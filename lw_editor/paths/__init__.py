"""The Path tool and the Meeting tool."""
