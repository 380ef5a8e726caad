"""The secret map: what each player has explored, and the picture as they may see it."""
