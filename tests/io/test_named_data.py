import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from svd_regularizer.comparison.sources import load_source
from svd_regularizer.io import named

FILES = {"mult.dat": b"1 0:2\n1 1:1\n", "vocabulary.dat": b"comet\noven\n", "users.dat": b"1 1\n"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder on a loopback server, as the only data set with a name."""
    folder = tmp_path / "served"
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setenv("SVD_REGULARIZER_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(named, "DOWNLOADS", {"tiny": named.Download(url, sums)})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


def test_a_download_is_kept_and_a_damaged_copy_is_replaced(served):
    source = load_source("tiny", None, None, None)
    assert (source.name, len(source.items), len(source.ratings)) == ("tiny", 2, 1)
    (served / "mult.dat").unlink()
    (named.fetch("tiny") / "users.dat").write_text("damaged")
    assert (named.fetch("tiny") / "users.dat").read_bytes() == FILES["users.dat"]


def test_a_wrong_checksum_is_refused(served, tmp_path):
    (served / "mult.dat").write_text("something else")
    with pytest.raises(OSError, match=r"SHA256(.|\n)*pass that folder"):
        named.fetch("tiny")
    assert not list((tmp_path / "cache").rglob("mult.dat"))


def test_a_wrong_name_or_folder_says_what_is_expected(served, tmp_path):
    with pytest.raises(ValueError, match="one of: tiny"):
        named.find_files("tinny")
    with pytest.raises(ValueError, match=r"needs items\.csv"):
        named.find_files(str(tmp_path))
