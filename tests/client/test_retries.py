"""The client's side of retries, against a loopback server that fails to a script."""

import io
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from descent_lease import client
from descent_lease.client.transport import Transport

LOST = None  # in a script: close the socket without an answer
TOKEN = "a.b.c"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.requests.append((self.headers["Idempotency-Key"], self.read_body()))
        script = self.server.script
        if status := script.pop(0) if len(script) > 1 else script[0]:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"seq": 7, "error": {"cause": "scripted", "field": null}}')

    do_GET = do_PUT = do_PATCH = answer

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body


class Scripted(HTTPServer):
    """Answers with each status in turn, and then goes on with the last."""

    def __init__(self, *script, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.script, self.requests = list(script), []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def room(self, **options):
        return client.Api(self.url, TOKEN, **options).room("a")


def test_a_write_is_repeated_with_its_own_key():
    with Scripted(LOST, 502, 503, 504, 200) as server:
        room = server.room()
        assert room.update(paused=True) == room.update(paused=True) == 7
    *attempts, second = server.requests
    assert attempts == [(attempts[0][0], b'{"paused": true}')] * 5
    assert second[0] not in (attempts[0][0], None)


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ([LOST], client.OutcomeUnknown),
        ([504], client.OutcomeUnknown),
        ([503], client.Unavailable),
        ([LOST, 503], client.OutcomeUnknown),
        ([LOST, 429], client.OutcomeUnknown),
        ([LOST, 409], client.Conflict),
    ],
)
def test_the_error_says_whether_an_attempt_may_have_been_kept(script, error):
    with Scripted(*script) as server, pytest.raises(client.Refused) as raised:
        server.room(retry_seconds=0.2).update(paused=True)
    assert raised.type is error
    assert len(server.requests) > 1


@pytest.mark.parametrize(
    ("status", "error"), [(412, client.PreconditionFailed), (500, client.Unavailable)]
)
def test_other_refusals_are_not_repeated(status, error):
    with Scripted(status, 200) as server, pytest.raises(error):
        server.room().update(paused=True)


def test_a_read_has_no_key_and_is_not_repeated():
    with Scripted(LOST, 200) as server, pytest.raises(client.Unreachable):
        server.room().scene()
    assert server.requests == [(None, b"")]


def test_a_refused_connection_is_retried_only_after_the_server_has_been_reached(monkeypatch):
    with Scripted(200) as server:
        known, impatient = server.room(), server.room(retry_seconds=0.1)
        assert known.scene() == impatient.scene()
    with pytest.raises(client.Unreachable):
        impatient.update(paused=True)

    restarted = []

    def restart_in_the_first_pause():
        restarted.append(Scripted(200, port=server.server_port).__enter__())
        yield 0

    monkeypatch.setattr("descent_lease.client.backoff.delays", restart_in_the_first_pause)
    with pytest.raises(client.Unreachable):
        server.room().update(paused=True)
    assert not restarted
    try:
        assert known.update(paused=True) == 7
    finally:
        restarted[0].__exit__()


def test_a_file_is_rewound_and_a_callers_key_is_kept():
    file = io.BytesIO(b"skip" + bytes(600_000))
    file.seek(4)
    with Scripted(LOST, 200) as server:
        transport = Transport(server.url, TOKEN, 30, None, 10)
        transport.request("PUT", "/", content=file, headers={"idempotency-key": "mine"})
    assert server.requests == [("mine", bytes(600_000))] * 2


def test_a_pipe_is_sent_once():
    reading, writing = os.pipe()
    os.write(writing, b"picture")
    os.close(writing)
    with Scripted(LOST, 200) as server, pytest.raises(client.OutcomeUnknown):
        server.room().put_picture(f"/dev/fd/{reading}")
    os.close(reading)
    assert [body for _, body in server.requests] == [b"picture"]


def test_proxy_settings_are_ignored(monkeypatch):
    with socket.socket() as closed, Scripted(200) as server:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert server.room().update(paused=True) == 7
