"""What a node needs only when it shares a PostgreSQL store with others."""
