"""The rules of a room. Nothing here does I/O, reads a clock or awaits."""
