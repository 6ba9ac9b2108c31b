import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest
from typer.testing import CliRunner

from payecho_pipeline.cli import app

_PASSED_ON = ("home", "database_url", "hindsight_url", "hindsight_api_key", "ollama_url", "model", "alert_webhook_url")


def variables(settings):
    return {f"PAYECHO_{name.upper()}": str(value) for name in _PASSED_ON if (value := getattr(settings, name))}


@pytest.fixture
def payecho():
    """Runs a command in this process, with these settings in its environment."""

    def run(settings, *arguments, **more):
        with mock.patch.dict(os.environ, variables(settings) | more):
            return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture
def webhook(books):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.received.append(body)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_): ...

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        books.configure(alert_webhook_url=f"http://127.0.0.1:{server.server_port}/s3cret")
        yield server
        server.shutdown()
