"""Rooms, timelines, pictures and the claim ledger, on SQLite or PostgreSQL."""
