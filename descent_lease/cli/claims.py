"""`descent-lease claims`: read and change which node serves which room."""

import contextlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from descent_lease.cli.options import DEFAULT_DATA, Data, RoomId, StoreUrl, option
from descent_lease.core import limits
from descent_lease.core.claims import GRACE_SECONDS, TTL_SECONDS, Claim
from descent_lease.core.errors import Invalid

if TYPE_CHECKING:
    from descent_lease.store.ledger import Ledger

REJECTED_EXIT = 2
# With these bounds, every expiry is a date that can be printed.
LAST_YEAR = 9000
LONGEST_SECONDS = 100 * 365 * 86400

command = typer.Typer(
    no_args_is_help=True, help="Read and change which node serves which room. Prints JSON."
)


def _check_room(room: str) -> str:
    from descent_lease.tokens import check_room_id

    return check_room_id(room)


def _check_owner(owner: str) -> str:
    if not 0 < len(owner) <= limits.MAX_NAME_LENGTH:
        raise Invalid(f"a node's name has 1 to {limits.MAX_NAME_LENGTH} characters", "owner")
    return owner


def _check_seconds(parameter: typer.CallbackParam, seconds: float) -> float:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise Invalid("give a number of seconds, from 0 to 100 years", parameter.name)
    return seconds


def _parse_time(text: str) -> float:
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if 1 < moment.year <= LAST_YEAR:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    example = "2030-01-31T18:00:00Z"
    raise Invalid(f"give an ISO 8601 time up to the year {LAST_YEAR}, such as {example}", "now")


Owner = Annotated[str, option("owner", "The node's name.", callback=_check_owner)]
Now = Annotated[
    float | None,
    option(
        "now",
        "The time, in place of the database's clock; UTC unless it has an offset.",
        parser=_parse_time,
        metavar="ISO8601",
    ),
]
Ttl = Annotated[float, option("ttl", "Seconds that a claim lasts.", callback=_check_seconds)]
Grace = Annotated[
    float, option("grace", "Seconds that a swept claim stays expiring.", callback=_check_seconds)
]


@command.command()
def decide(
    room: RoomId,
    owner: Owner,
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Claim a room for a node, or extend its claim. Exits with 2 if that is rejected."""
    with _ledger(store, data) as ledger:
        verdict, claim, reason = ledger.decide(_check_room(room), owner, ttl, now)
    if claim is not None and reason is None:
        _print({"decision": verdict} | _describe(claim))
        return
    holder = claim.owner if claim is not None and reason == "held" else None
    _print({"decision": verdict, "room": room, "reason": reason, "holder": holder})
    raise typer.Exit(REJECTED_EXIT)


@command.command()
def pin(
    room: RoomId,
    owner: Owner,
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Keep a room on one node, with no failover, until it is freed. A claim keeps its owner."""
    with _ledger(store, data) as ledger:
        claim, created = ledger.pin(_check_room(room), owner, now)
    _print(_describe(claim) | {"created": created})


@command.command()
def free(
    room: RoomId,
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Delete a room's claim. The node that was serving it can no longer change it."""
    with _ledger(store, data) as ledger:
        _print({"room": room, "freed": ledger.free(_check_room(room))})


@command.command()
def sweep(
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Mark lapsed active claims as expiring, and delete lapsed expiring ones."""
    with _ledger(store, data) as ledger:
        _print(ledger.sweep(grace, now)._asdict())


@command.command()
def release_solved(
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Delete the claims of archived rooms."""
    with _ledger(store, data) as ledger:
        _print({"released": ledger.release_solved()})


@command.command("list")
def list_claims(
    free: Annotated[bool, option("free", "List the open rooms with no live claim.")] = False,
    now: Now = None,
    ttl: Ttl = TTL_SECONDS,
    grace: Grace = GRACE_SECONDS,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
) -> None:
    """Print the ledger."""
    with _ledger(store, data) as ledger:
        _print(ledger.free_rooms(now) if free else list(map(_describe, ledger.claims())))


@contextlib.contextmanager
def _ledger(store: str | None, data: Path) -> Iterator["Ledger"]:
    from descent_lease.store.connect import open_database
    from descent_lease.store.ledger import Ledger

    with contextlib.closing(open_database(store, data)) as database:
        yield Ledger(database)


def _describe(claim: Claim) -> dict[str, object]:
    return {
        "room": claim.room,
        "owner": claim.owner,
        "state": claim.state,
        "claimed_at": _iso(claim.claimed_at),
        "lease_expires_at": _iso(claim.lease_expires_at),
    }


def _iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


def _print(value: object) -> None:
    typer.echo(json.dumps(value))
