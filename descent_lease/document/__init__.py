"""The room document: the rules for JSON that comes from outside."""
