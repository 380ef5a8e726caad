"""Changes to a room. Each is planned into a transaction, stored, and only then applied."""
