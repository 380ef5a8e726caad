"""The harness's calls to the HTTP API, as an admin."""

import contextlib
from collections.abc import AsyncIterator

import httpx

from descent_lease.core.data import Json
from descent_lease.core.errors import Unavailable
from descent_lease.core.state.scene import scene_to_json
from descent_lease.load.plan import RoomPlan
from descent_lease.load.target import Target
from descent_lease.tokens import mint_token

TIMEOUT_SECONDS = 60


class Admin:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client
        self.created: list[str] = []

    async def create(self, room: RoomPlan) -> None:
        await self._call("PUT", f"/api/rooms/{room.id}", scene_to_json(room.scene))
        self.created.append(room.id)

    async def delete(self, room: str) -> None:
        await self._call("DELETE", f"/api/rooms/{room}")

    async def timeline(self, room: str) -> list[Json]:
        events: list[Json] = []
        while True:
            after = events[-1]["seq"] if events else 0
            page = (await self._call("GET", f"/api/rooms/{room}/events?after={after}")).json()
            events += page["events"]
            if not page["more"]:
                return events

    async def metrics(self) -> str:
        return (await self._call("GET", "/metrics")).text

    async def _call(self, method: str, path: str, body: Json | None = None) -> httpx.Response:
        try:
            response = await self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise Unavailable(f"no answer from {self._client.base_url}: {error!r}") from None
        if not response.is_success:
            answer = f"{response.status_code} {response.text[:300]!r}"
            raise Unavailable(f"{method} {path} was answered with {answer}")
        return response


@contextlib.asynccontextmanager
async def administer(target: Target) -> AsyncIterator[Admin]:
    """On the way out, take the run's rooms off a server that will outlive the run."""
    async with httpx.AsyncClient(
        base_url=target.url,
        headers={"Authorization": f"Bearer {mint_token(target.secret, role='admin')}"},
        timeout=TIMEOUT_SECONDS,
        # Servers close idle connections after a few seconds; never race them to it.
        limits=httpx.Limits(keepalive_expiry=1),
        trust_env=False,
    ) as client:
        admin = Admin(client)
        try:
            yield admin
        finally:
            if target.process is None:
                for room in admin.created:
                    await admin.delete(room)
