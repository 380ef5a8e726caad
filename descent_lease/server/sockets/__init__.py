"""WebSockets: the handshake, and frames in and out of a room."""
