"""What a room stores, and the events that change it."""
