"""Leases: the rules, the table of those now held, and the movement that they allow."""
