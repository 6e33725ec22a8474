"""A stand-in for an LLM's server, on this machine's loopback address."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple


class Raw(NamedTuple):
    """A response as it is to be sent."""

    status: int
    body: object = ""
    headers: tuple = ()


def completion(content, ending="stop", **reasoning):
    content = json.dumps(content) if isinstance(content, dict) else content
    message = {"content": content, **reasoning}
    return Raw(200, {"choices": [{"message": message, "finish_reason": ending}]})


class Server:
    """`answer` gets the text to mark and the whole request, and gives the content or a `Raw`."""

    def __init__(self, answer):
        self.answer, self.requests, self.headers, self.paths = answer, [], [], []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.requests.append(request)
                server.headers.append(self.headers)
                server.paths.append(self.path)
                reply = server.answer(request["messages"][-1]["content"], request)
                status, body, headers = reply if isinstance(reply, Raw) else completion(reply)
                data = (body if isinstance(body, str) else json.dumps(body)).encode()
                with suppress(OSError):  # the client may have given up
                    self.send_response(status)
                    for header in (*headers, ("Content-Length", len(data))):
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def texts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
