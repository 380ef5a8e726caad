"""Why a change was refused. The HTTP API maps each class to a status."""


class Refused(Exception):
    """`field` is the path of the value at fault, such as `entities[3].hidden`, if one is."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause, field)
        self.cause = cause
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


class Invalid(Refused):
    """The input is wrong in itself."""


class TooLarge(Refused):
    """The input is past a limit of size."""


class Unauthenticated(Refused):
    """The token is missing, bad or expired."""


class Forbidden(Refused):
    """This viewer may not do that."""


class NotFound(Refused):
    """There is no such thing."""


class Conflict(Refused):
    """The room is not in the state that the change needs."""


class PreconditionFailed(Conflict):
    """The change was made conditional on a version that is no longer current."""


class Overloaded(Refused):
    """Past a limit of rate or count; trying later may work."""


class Unavailable(Refused):
    """The store failed or the room closed; the cause says whether anything changed."""
