import http.server
import threading

import pytest

import tinynli
from tests.tinynli.support import small_corpus


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished run's folder. Copy it before you change it."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    tinynli.train(
        "inner-attention", small_corpus(), out=folder, hidden=4, width=6, epochs=2, device="cpu"
    )
    return folder


@pytest.fixture
def server(monkeypatch):
    """A local web server. `files` maps a path to (bytes, the length that it announces)."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            if self.path not in served.files:
                return self.send_error(404)
            content, length = served.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.requests = {}, []
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()
