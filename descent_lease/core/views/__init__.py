"""What each viewer may know of a room, and telling them when it changes."""
