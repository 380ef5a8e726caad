"""How a node is configured."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    data: Path
    store: str | None = None
    node: str | None = None
    advertise_url: str | None = None
    public_url: str | None = None
