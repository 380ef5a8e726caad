"""The whole product behind a proxy that serves it at /vtt/."""

import contextlib
import socket
import socketserver
import threading

import pytest

from tests.browser.game import GM, RANGER, centre


def relay(read, sink):
    with contextlib.suppress(OSError):
        while data := read(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class StripPrefix(socketserver.StreamRequestHandler):
    """One request to a connection. Anything outside the prefix is not found."""

    def handle(self):
        request = self.rfile.readline()
        if b" /vtt/" not in request:
            self.wfile.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        head = request.replace(b" /vtt/", b" /", 1)
        while not head.endswith(b"\r\n\r\n"):
            head += self.rfile.readline().replace(b"keep-alive", b"close")
        with socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream:
            upstream.sendall(head)
            threading.Thread(
                target=relay, args=(self.connection.recv, upstream), daemon=True
            ).start()
            relay(upstream.recv, self.connection)

    rbufsize = 0


@pytest.fixture
def prefixed(shared_server):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), StripPrefix) as proxy:
        proxy.daemon_threads = True
        proxy.upstream_port = shared_server.port
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}/vtt"
        proxy.shutdown()


def test_pages_api_socket_and_links_work_under_a_prefix(prefixed, game):
    gm = game.follow(game.link(GM, prefixed))
    gm.drag((3, 3), (4, 2))
    game.stores(RANGER, **centre(4, 2))
    gm.press("Invite")
    gm.page.get_by_role("dialog").get_by_role("textbox").fill("Oda")
    gm.keys("Enter")
    link = gm.page.get_by_label("Link for Oda").input_value()
    assert link.startswith(f"{prefixed}/#room=")
    oda = game.follow(link)
    oda.sees(RANGER, (4, 2))
    assert oda.ask("sockets[0].url") == f"{prefixed.replace('http', 'ws')}/rooms/{game.id}/ws"
