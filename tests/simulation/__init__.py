"""A deterministic simulation of one room, its clients, its store and its failures."""
