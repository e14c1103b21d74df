"""A mock chat completions server on loopback. By default it answers the prompts for rows from `make_reviews`."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.rows import CUE_WORDS, CUE_WORDS_BY_LABEL


def build_completion(text, finish_reason="stop", **message_fields):
    message = {"role": "assistant", "content": text, **message_fields}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def generate_default_response(body):
    instructions, question = body["messages"][0]["content"], body["messages"][-1]["content"]
    fields = dict(re.findall(r"(?m)^(\w+): (.*)$", question))
    facts = re.findall(r"(?m)^\(.*\)$", question)
    match instructions.split()[0]:
        case "Break":
            words = fields["Text"].rstrip(".").split()
            parts = [words[start : start + 3] for start in range(0, len(words), 3)]
            return build_completion("Sure:\n" + "\n".join(f"({'; '.join(part)})" for part in parts))
        case "Rewrite" | "The":
            cue = CUE_WORDS_BY_LABEL[question.rstrip(".").split()[-1]][0]
            return build_completion(re.sub("|".join(CUE_WORDS), cue, "\n".join(facts)))
        case "Join":
            return build_completion(" ".join(fact[1:-1].replace(";", "") for fact in facts))
        case "Name":
            cues = [word for word in fields["Text"].split() if word in CUE_WORDS]
            return build_completion(f"Decisive: {', '.join(cues)}, invented\nIncidental: hotel")
        case "Rephrase":
            return build_completion(f"Well, {fields['Text']}")
        case "Would":
            return build_completion("Yes." if fields["Phrase"] in CUE_WORDS else "no")
        case "Answer":
            words = set(re.findall(r"\w+", fields["Text"]))
            labels = [label for label, cues in CUE_WORDS_BY_LABEL.items() if words & set(cues)]
            return build_completion(labels[0] if len(labels) == 1 else "unclear")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body | {"headers": dict(self.headers)})
        status, response = self.server.answer(body)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(response, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((response if isinstance(response, str) else json.dumps(response)).encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """Ignore the broken pipe to a client that has timed out."""


@pytest.fixture
def chat_server():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer = [], generate_default_response
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
