"""What a player knows of a scene's map: the ground, walls and doors that they have seen.

All of it follows from the room's timeline, so it is worked out only when someone asks. It is slow
beside a tick, and needs NumPy, so the server runs it in a process of its own.
"""
