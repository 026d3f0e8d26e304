"""Every download here is from a server of the test's own, on loopback."""

import dataclasses
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hipot.data import ett

CONTENT = b"date,OT\n2016-07-01 00:00:00,1.0\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.first.pop() if self.server.first else self.server.status)
        self.send_header("Content-Length", len(CONTENT))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPOT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, file in ett.FILES.items():
        small = dataclasses.replace(file, sha256=hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(ett.FILES, name, small)
    return tmp_path / "data" / "ett"


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.first, server.status, server.body = [], [], 200, CONTENT
        server.url = f"http://127.0.0.1:{server.server_port}/ett"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_all_four_are_fetched_once(hipot, server, folder):
    first = hipot("fetch", "--mirror", server.url, "--json")
    assert [file["state"] for file in json.loads(first.out)["files"]] == ["downloaded"] * 4
    assert ett.published_path("ettm2", {}) == folder / "ETTm2.csv"
    second = hipot("fetch", "--mirror", server.url)
    assert (second.status, second.out.count("present")) == (0, 4)
    assert server.asked == [f"/ett/ETT{name}.csv" for name in ("h1", "m1", "h2", "m2")]


def test_a_damaged_file_is_replaced(hipot, server, folder):
    folder.mkdir(parents=True)
    (folder / "ETTh1.csv").write_text("damaged")
    assert "replaced" in hipot("fetch", "ETTh1", "--mirror", server.url).out
    assert [path.read_bytes() for path in folder.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (404, CONTENT, "the server answered 404"),
        (200, CONTENT.upper(), "checksum differs"),
        (200, CONTENT[:9], "broke off"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(hipot, server, folder, status, body, message):
    server.status, server.body = status, body
    result = hipot("fetch", "--mirror", server.url)
    assert result.status == 1
    assert message in result.err
    assert not list(folder.glob("*"))


def test_offline_the_message_says_what_to_do(hipot, folder):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = hipot("fetch", "--mirror", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert result.status == 1
    assert "no connection" in result.err
    assert f"copy the file to {folder / 'ETTh1.csv'}" in result.err


def test_a_data_folder_that_cannot_be_made(hipot, server, folder):
    folder.parent.write_text("a file in the way")
    result = hipot("fetch", "--mirror", server.url)
    assert result.status == 1
    assert "Cannot write" in result.err


def test_bad_arguments(hipot, server):
    assert hipot("fetch", "etth3", "--mirror", server.url).status == 2
    assert hipot("fetch", "--mirror", "some/folder").status == 2
    assert not server.asked


def test_a_busy_server_is_asked_again(hipot, server, folder):
    server.first = [503]
    assert hipot("fetch", "etth1", "--mirror", server.url).status == 0
    assert len(server.asked) == 2


def test_a_download_is_as_readable_as_any_new_file(hipot, server, folder):
    hipot("fetch", "etth1", "--mirror", server.url)
    (folder / "plain").touch()
    assert (folder / "ETTh1.csv").stat().st_mode == (folder / "plain").stat().st_mode


def test_a_dead_proxy_is_not_blamed_on_the_server(hipot, server, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "the proxy" in hipot("fetch", "--mirror", server.url).err


def test_a_missing_certificate_file_is_not_blamed_on_the_disk(hipot, server, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "no-such-bundle.pem")
    error = hipot("fetch", "--mirror", server.url.replace("http", "https")).err
    assert "certificate" in error
    assert "Cannot write" not in error
