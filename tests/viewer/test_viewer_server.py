import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

from dsm.errors import ReadError
from dsm_viewer.app.server import App, index_in
from viewing_samples import served


def damaged(_):
    raise ReadError("Cannot read a.ply: it is empty.")


@pytest.fixture(scope="module")
def server():
    routes = {
        "item": lambda request: {"at": index_in(request, 2), "a": np.arange(3, dtype=">i2")},
        "damaged": damaged,
    }
    with served(App("single", routes)) as running:
        yield running


def request(server, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    try:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read(), reply.headers
    finally:
        connection.close()


def test_it_listens_on_loopback_with_a_token_of_its_own(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    with served(server.app) as other:
        assert other.token != server.token
        assert len(other.token) >= 32


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=%C3%A9"])
@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/item"), ("GET", "/other")])
def test_nothing_is_answered_without_the_token(server, method, path, query):
    status, body, _ = request(server, method, path + query)
    assert status == 403
    assert server.token.encode() not in body


@pytest.mark.parametrize("path", ["/item", "/pyproject.toml", "/../README.md", "/web/app.css"])
def test_no_file_is_served_even_with_the_token(server, path):
    assert request(server, "GET", f"{path}?token={server.token}")[0] == 404


def test_the_page_is_not_cached_and_may_load_nothing_from_elsewhere(server):
    status, body, headers = request(server, "GET", f"/?token={server.token}")
    assert (status, headers["Cache-Control"]) == (200, "no-store")
    assert b"default-src 'none'" in body
    assert b"://" not in body
    assert b"innerHTML" not in body


def test_the_address_for_a_command_line_works_once(server):
    query = "/?" + urlsplit(server.single_use_url()).query
    assert server.token not in query
    assert request(server, "GET", query)[2]["Location"] == f"/?token={server.token}"
    assert request(server, "GET", query)[0] == 403


def test_an_answer_is_json_and_then_little_endian_arrays(server):
    _, body, _ = request(server, "POST", f"/item?token={server.token}", '{"index": 1}')
    end = 8 + int.from_bytes(body[:8], "little")
    assert json.loads(body[8:end]) == {"at": 1, "a": {"$array": ["int16", 0, 3]}}
    assert np.frombuffer(body, "<i2", 3, end).tolist() == [0, 1, 2]


@pytest.mark.parametrize("body", ['{"index": 2}', '{"index": -1}', '{"index": "a"}', "[1]", "{"])
def test_a_request_about_nothing_is_refused(server, body):
    assert request(server, "POST", f"/item?token={server.token}", body)[0] == 400


def test_an_error_in_the_users_data_reaches_the_page_as_its_sentence(server):
    reply = request(server, "POST", f"/damaged?token={server.token}")
    assert reply[:2] == (400, b"Cannot read a.ply: it is empty.")
