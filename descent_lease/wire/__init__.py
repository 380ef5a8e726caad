"""The FlatBuffers messages: generated code, and the one codec over it."""
