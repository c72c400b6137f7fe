import socket
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dsm.errors import DsmError
from dsm.pretrained.ict import ict_model
from dsm.pretrained.ict.download import download

FILES = {"first.obj": b"v 0 0 0\n", "second.obj": b"v 1 1 1\n"}
KNOWN = {name: sha256(data).hexdigest() for name, data in FILES.items()}


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path.rpartition("/")[2])
        super().do_GET()

    def copyfile(self, source, output):
        output.write(source.read(self.server.most_bytes))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A mirror on loopback, which DSM_ICT_URL names, so that no test reaches any other host."""
    files = tmp_path / "mirror" / "FaceXModel"
    files.mkdir(parents=True)
    for name, data in FILES.items():
        (files / name).write_bytes(data)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=files.parent)) as mirror:
        mirror.asked, mirror.most_bytes, mirror.files = [], -1, files
        mirror.url = f"http://127.0.0.1:{mirror.server_port}"
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("DSM_ICT_URL", mirror.url)
        monkeypatch.setenv("DSM_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        yield mirror
        mirror.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_are_fetched_once_with_progress_and_nothing_is_logged(server, tmp_path, monkeypatch):
    import pooch

    steps, logged = [], []
    monkeypatch.setattr(pooch.get_logger().handlers[0], "emit", logged.append)
    download(server.url, KNOWN, tmp_path / "kit", lambda _, count: partial(steps.append, count))
    download(server.url + "/", KNOWN, tmp_path / "kit")
    assert contents(tmp_path / "kit") == FILES
    assert (server.asked, steps, logged) == (list(FILES), [2, 2], [])


def test_only_a_damaged_file_is_fetched_again(server, tmp_path):
    download(server.url, KNOWN, tmp_path / "kit")
    (tmp_path / "kit" / "second.obj").write_bytes(b"v 1")
    download(server.url, KNOWN, tmp_path / "kit")
    assert server.asked == [*FILES, "second.obj"]
    assert contents(tmp_path / "kit") == FILES


def test_a_file_with_the_wrong_checksum_is_not_kept(server, tmp_path):
    (server.files / "second.obj").write_bytes(b"<html>Log in to the hospital's network</html>")
    with pytest.raises(DsmError, match=r"second\.obj: .*wrong checksum.*dsm model import FOLDER"):
        download(server.url, KNOWN, tmp_path / "kit")
    assert list(contents(tmp_path / "kit")) == ["first.obj"]


def test_a_transfer_that_breaks_off_leaves_nothing(server, tmp_path):
    server.most_bytes = 3
    with pytest.raises(DsmError, match="broke off"):
        download(server.url, KNOWN, tmp_path / "kit")
    assert not contents(tmp_path / "kit")


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DsmError, match=r"cannot be kept in .*DSM_CACHE"):
        download(server.url, KNOWN, tmp_path / "file" / "kit")


def test_the_model_comes_from_the_mirror_that_the_environment_names(server):
    with pytest.raises(DsmError, match=rf"{server.url}/FaceXModel/\w+\.obj: .* answered 404"):
        ict_model()


def test_offline_the_message_says_how_to_import(server, monkeypatch):
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DSM_ICT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(DsmError, match=r"offline.*'dsm model import FOLDER -o ict\.dsm'"):
            ict_model()
