"""Connections, the room loop and the HTTP API."""
