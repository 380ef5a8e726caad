"""The rooms on this node: claiming, loading, ticking and unloading them."""
