"""Downloads from a server on loopback."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spurless import SpurlessError
from spurless.data.catalogue import _download_file
from spurless.errors import is_transient_error
from tests.support.workspace import find_free_port


def test_download_file_wrong_checksum_is_rejected_and_not_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    content, served_path = b"text,label\ngood,positive\n", tmp_path / "rows.csv"
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, checksum = f"http://127.0.0.1:{server.server_port}/rows.csv", hashlib.sha256(content).hexdigest()
        served_path.write_bytes(content[:15])
        with pytest.raises(SpurlessError, match=r"Cannot download .*does not match"):
            _download_file(url, checksum)
        assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
        served_path.write_bytes(content)
        assert _download_file(url, checksum).read_bytes() == content
        with pytest.raises(SpurlessError) as missing:
            _download_file(url + "x", checksum)
        server.shutdown()
    with pytest.raises(SpurlessError) as unreachable:
        _download_file(f"http://127.0.0.1:{find_free_port()}/rows.csv", checksum)
    assert (is_transient_error(missing.value), is_transient_error(unreachable.value)) == (False, True)
