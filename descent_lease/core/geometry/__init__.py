"""Walls as obstacles to sight and movement."""
