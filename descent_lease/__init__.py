"""An authoritative lease server for virtual-tabletop rooms."""
