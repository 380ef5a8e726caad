"""Turns flatc's description of the schemas into the fast Python readers and writers."""
