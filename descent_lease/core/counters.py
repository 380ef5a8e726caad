"""Counts of what happened, which any number of rooms may share."""

from descent_lease.core.codes import FORCED, REJECTION_NAMES


class Counters:
    def __init__(self) -> None:
        self.granted = 0
        self.finalised = 0
        self.rejected = [0] * len(REJECTION_NAMES)  # by LeaseRejection
        self.revoked = [0] * (FORCED + 1)  # by LeaseEndReason
