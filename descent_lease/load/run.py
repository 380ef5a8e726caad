"""One run: make the rooms, seat everyone, play the script, then hand the record to be judged."""

import asyncio
import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from time import perf_counter

import httpx
import psutil

from descent_lease.client import Api
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, Unavailable
from descent_lease.core.state.room import room_of, room_to_json
from descent_lease.load.judge import Record, judge
from descent_lease.load.link import Link
from descent_lease.load.pages import Page, paint
from descent_lease.load.plan import Plan
from descent_lease.load.result import Result
from descent_lease.load.script import Attempt, Connection, Sitting, play, write_script
from descent_lease.load.target import Target
from descent_lease.load.usage import Usage
from descent_lease.tokens import mint_token

JOINING_AT_ONCE = 32
JOIN_SECONDS = 120
# How long answers may trail the last message before they count as missing.
ANSWER_SECONDS = 10
# Reading the metrics costs both sides a little, so it is done this long before the window.
SCRAPE_LEAD_SECONDS = 0.05
SPARE_FILES = 200

# Told the stage, and what fraction of it is done.
Progress = Callable[[str, float], None]


def measure(plan: Plan, target: Target, progress: Progress = lambda *_: None) -> Result:
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run
    with _collector_off(), target.api() as api:
        record = run(_Run(plan, target, api, progress).record())
        return judge(record, lambda done: progress("checking", done))


def allow_connections(count: int) -> None:
    """Raise the limit on open files, for this process and any server that it then starts."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + SPARE_FILES
        if 0 <= hard < wanted:
            raise Invalid(f"{count} connections need `ulimit -Hn` of {wanted}; it is {hard}")
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextlib.contextmanager
def _collector_off() -> Iterator[None]:
    """A collection would stall the generator, and the stall would be blamed on the server."""
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _Run:
    def __init__(self, plan: Plan, target: Target, api: Api, progress: Progress) -> None:
        self.plan, self.target, self.api, self.progress = plan, target, api, progress
        self.created: list[str] = []
        self.address = httpx.URL(target.url)
        self.tls = httpx.create_ssl_context() if self.address.scheme == "https" else None
        self.links: list[Link] = []
        self.tickets = [
            (room.id, mint_token(target.secret, role=viewer.role, room=room.id, viewer=viewer.id))
            for room in plan.rooms
            for viewer in room.viewers
        ]
        self.processes = self._list_processes()
        self.pages: list[Page] = []
        self.followers: list[asyncio.Task[None]] = []
        self.open = contextlib.AsyncExitStack()

    def _list_processes(self) -> list[psutil.Process]:
        process = self.target.process
        return [process, *process.children(recursive=True)] if process else []

    async def record(self) -> Record:
        try:
            async with self.open:
                return await self._record()
        finally:
            self._drop_everyone()
            # A server that the harness did not start outlives the run, so leave it as it was.
            for room in self.created if self.target.process is None else []:
                await asyncio.to_thread(self.api.room(room).delete)

    async def _record(self) -> Record:
        rooms, dialect = self.plan.rooms, self.target.dialect
        empty = await self._usage_then_metrics()
        for done, room in enumerate(rooms if dialect.has_rules else []):
            self.progress("making rooms", done / len(rooms))
            await asyncio.to_thread(self.api.room(room.id).put, room_to_json(room_of(room.scene)))
            self.created.append(room.id)
        sittings = await self._seat_everyone(JOINING_AT_ONCE)
        if self.plan.load.fetching:
            await self._open_pages(sittings)
        script = write_script(sittings, dialect)

        origin = perf_counter()
        player = asyncio.create_task(play(script, origin))
        try:
            await self._wait("warming up", self.plan.warmup - SCRAPE_LEAD_SECONDS)
            metrics = await self._metrics()
            await asyncio.sleep(SCRAPE_LEAD_SECONDS)
            if self.plan.load.storm:
                self.progress("reconnecting", 0)
                self._drop_everyone()
            before = Usage.now(self.processes)
            before.metrics = metrics
            if self.plan.load.storm:
                sittings = await self._seat_everyone(None)
            else:
                end = origin + self.plan.duration
                await self._wait("measuring", max(end - before.at, SCRAPE_LEAD_SECONDS))
            after = await self._usage_then_metrics()
            self.progress("finishing the last drags", 0)
            await player
        finally:
            player.cancel()

        seats = [seat for sitting in sittings for seat in sitting.seats]
        deadline = perf_counter() + ANSWER_SECONDS
        while perf_counter() < deadline and self._is_waiting(seats):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        for follower in self.followers:
            if follower.done():
                follower.result()
        dropped = [seat.link.lost for seat in seats if seat.link.lost]
        timelines: dict[str, list[Json]] = {}
        for sitting in sittings:
            if sitting.attempts and dialect.has_rules:
                events = self.api.room(sitting.plan.id).timeline()
                timelines[sitting.plan.id] = await asyncio.to_thread(list, events)
        usage = empty, before, after
        played = self.plan, dialect, sittings, script, origin
        return Record(*played, *usage, timelines, dropped, self.pages)

    def _is_waiting(self, seats: list[Connection]) -> bool:
        awaits_answer = any(seat.awaiting and not seat.link.lost for seat in seats)
        return awaits_answer or any(page.is_behind for page in self.pages)

    async def _open_pages(self, sittings: list[Sitting]) -> None:
        """Each player has their first view before the run, as it is drops that are measured."""
        picture, tls = paint(sittings[0].plan.scene), httpx.create_ssl_context()
        tickets = iter(self.tickets)
        for done, sitting in enumerate(sittings):
            self.progress("fetching maps", done / len(sittings))
            await asyncio.to_thread(self.api.room(sitting.plan.id).put_picture, picture)
            for viewer, seat in zip(sitting.plan.viewers, sitting.seats, strict=True):
                room, token = next(tickets)
                if viewer.role != "player":
                    continue
                http = httpx.AsyncClient(
                    base_url=f"{self.target.url.rstrip('/')}/api/rooms/{room}",
                    headers={"Authorization": f"Bearer {token}"},
                    verify=tls,
                    timeout=JOIN_SECONDS,
                    trust_env=False,
                )
                self.pages.append(
                    page := Page(seat.link, await self.open.enter_async_context(http))
                )
                await page.fetch()
                self.followers.append(asyncio.create_task(page.follow()))
                self.open.callback(self.followers[-1].cancel)
        self.processes = self._list_processes()

    async def _metrics(self) -> str:
        return await asyncio.to_thread(self.api.metrics) if self.target.dialect.has_metrics else ""

    async def _usage_then_metrics(self) -> Usage:
        usage = Usage.now(self.processes)
        usage.metrics = await self._metrics()
        return usage

    async def _wait(self, stage: str, seconds: float) -> None:
        end = perf_counter() + seconds
        while (left := end - perf_counter()) > 0:
            self.progress(stage, 1 - left / seconds)
            await asyncio.sleep(min(left, 1))

    async def _seat_everyone(self, at_once: int | None) -> list[Sitting]:
        turns = asyncio.Semaphore(at_once or len(self.tickets))

        async def join(room: str, token: str) -> Link:
            async with turns:
                link = await self._connect()
                await self.target.dialect.join(link, room, token)
                link.joined_at = link.times[-1]
                if at_once:
                    self.progress("joining", len(self.links) / len(self.tickets))
                return link

        try:
            async with asyncio.timeout(JOIN_SECONDS), asyncio.TaskGroup() as group:
                joins = iter([group.create_task(join(*ticket)) for ticket in self.tickets])
        except* (OSError, Unavailable) as failures:
            cause = str(failures.exceptions[0]) or f"it took over {JOIN_SECONDS} s"
            raise Unavailable(f"could not join every room: {cause}") from None
        return [
            Sitting(
                room,
                [Connection(next(joins).result(), self.target.dialect) for _ in room.viewers],
                [Attempt(drag) for drag in room.drags],
            )
            for room in self.plan.rooms
        ]

    async def _connect(self) -> Link:
        address = self.address
        _, link = await asyncio.get_running_loop().create_connection(
            lambda: Link(address.netloc.decode(), address.path.rstrip("/")),
            address.host,
            address.port or (443 if self.tls else 80),
            ssl=self.tls,
        )
        self.links.append(link)
        return link

    def _drop_everyone(self) -> None:
        for link in self.links:
            link.abort()
        self.links = []
