"""Room documents, and the map files that convert to them."""
