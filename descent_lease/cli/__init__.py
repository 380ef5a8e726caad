"""The `descent-lease` command."""
