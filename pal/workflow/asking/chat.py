"""A server that speaks the chat-completions protocol. Unless allowed, only one on this machine."""

import json
import os
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import httpx2

from pal.errors import PalError, quote

KEY_VARIABLE = "PAL_LLM_KEY"
Message = dict[str, str]

_LARGEST_REPLY = 4_000_000  # bytes
_REPLY_TOKENS = 4_096  # which bounds what a model that repeats itself can cost
_OPTIONAL = {  # what a server may not take, by the words of its refusal
    # vLLM refuses a prompt that fits, unless the longest reply would fit after it.
    "max_tokens": r"max_(completion_)?tokens|in the completion|output tokens",
    "temperature": r"temperature",
    "response_format": r"(?i)response_format|json.schema|structured output|grammar",
    "system": r"(?i)system (role|message)|roles must alternate|only user and assistant",
}
_TOO_LONG = re.compile(
    r"(?i)context[ _](size|length|window)|too (long|large)|maximum.{0,30}length|at least 1, got"
)
_NOT_THERE = re.compile(r'Unexpected endpoint|"param": ?"model"')  # as LM Studio says it
_FORWARDED = re.compile(r"[:-]cloud$")  # Ollama runs such a model on its own servers


class Failure(Exception):
    """One request has brought no answer. Its message is the kind of reason."""


class Busy(Failure):
    """The same request may succeed after a wait."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class TooLong(Failure):
    """The prompt does not fit the model's context."""


class BadReply(Failure):
    """The model has answered, but not as it was asked to."""


def is_loopback(url: httpx2.URL) -> bool:
    """Whether the URL is this machine's. Only localhost is looked up, as look-ups leave it."""
    with suppress(ValueError, OSError):
        if url.host == "localhost":
            return all(ip_address(a[4][0]).is_loopback for a in socket.getaddrinfo(url.host, None))
        return ip_address(url.host).is_loopback
    return False


def endpoint(address: str) -> httpx2.URL:
    """Return the address of the completions, given that of the server or of its interface."""
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            path = url.path.rstrip("/").removesuffix("/chat/completions")
            is_whole = url.path.rstrip("/") != path
            return url.copy_with(path=(path or "/v1" * (not is_whole)) + "/chat/completions")
    raise PalError("--llm must be an address such as http://127.0.0.1:8080/v1")


class Chat:
    """Several threads may ask at once. A `PalError` means that no further request can succeed."""

    def __init__(self, address: str, model: str, allow_remote: bool, timeout: float) -> None:
        self.url, self.model, self._timeout = endpoint(address), model, timeout
        self._allow_remote, self._refused = allow_remote, set[str]()
        self.server = self.url.netloc.decode()
        self._guard(self.url)
        self.is_remote = not is_loopback(self.url) or bool(_FORWARDED.search(model))
        if self.is_remote and not allow_remote:
            raise PalError(
                f"A server such as Ollama passes the text for {model} on to its cloud. If the text "
                "may leave this machine, add --allow-remote."
            )
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise PalError(f"{KEY_VARIABLE} has a character that no key has. Set it again.")
        self._has_connected = False
        self.other_models: set[str] = set()  # that the server says have answered instead
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=timeout,
            follow_redirects=True,
            trust_env=not is_loopback(self.url),  # a proxy would take the text off the machine
            event_hooks={"request": [lambda request: self._guard(request.url)]},
        )

    def close(self) -> None:
        self._client.close()

    def _guard(self, url: httpx2.URL) -> None:
        if not (self._allow_remote or is_loopback(url)):
            how = "" if url == self.url else f", to which {self.server} redirects,"
            raise PalError(
                f"{quote(url.host)}{how} is not this machine's loopback address, so no text was "
                "sent there. If the text may leave this machine, add --allow-remote."
            )

    def complete(self, messages: Sequence[Message], schema: object, is_retry: bool = False) -> str:
        """Return the model's reply. A retry gives it more room, and a chance to differ."""
        form = {"name": "annotation", "strict": True, "schema": schema}
        options = {
            "max_tokens": _REPLY_TOKENS * (4 if is_retry else 1),
            "temperature": 0.3 if is_retry else 0,
            "response_format": {"type": "json_schema", "json_schema": form},
        }
        options = {name: value for name, value in options.items() if name not in self._refused}
        sent = _without_system(messages) if "system" in self._refused else messages
        response, text = self._post({"model": self.model, "messages": sent, **options})
        reply = _object_in(text)
        if response.is_success and not reply.get("error"):  # LM Studio sends some errors so
            # LM Studio and llama.cpp answer with the model that is loaded, whichever is named.
            if (named := str(reply.get("model") or "")) and not _is_same(named, self.model):
                self.other_models.add(named)
            return _content(reply)
        tried = {*options, sent[0]["role"]} & _OPTIONAL.keys()
        refused = {name for name in tried if re.search(_OPTIONAL[name], text)}
        if refused and response.status_code in (200, 400, 422):
            self._refused |= refused
            return self.complete(messages, schema, is_retry)
        raise self._fault(response, text)

    def _post(self, body: dict[str, Any]) -> tuple[httpx2.Response, str]:
        data, deadline = bytearray(), time.monotonic() + self._timeout
        try:
            with self._client.stream("POST", self.url, json=body) as response:
                self._has_connected = True
                for block in response.iter_bytes():
                    data += block
                    if len(data) > _LARGEST_REPLY:
                        raise BadReply("the reply was far too long")
                    if time.monotonic() > deadline:
                        raise Busy("the server took longer than --timeout")
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            if not self._has_connected:
                raise PalError(f"No server answers at {self.server}: {error}") from None
            raise Busy("the connection was lost") from None
        except httpx2.TimeoutException:
            raise Busy("the server took longer than --timeout") from None
        except httpx2.RequestError:
            raise Busy("the connection was lost") from None
        return response, data.decode(errors="replace")

    def _fault(self, response: httpx2.Response, text: str) -> Exception:
        status = response.status_code
        if status == 413 or (status != 429 and _TOO_LONG.search(text)):
            return TooLong("the prompt was too long for the model")
        if status in (408, 409, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            reason = "the rate limit was reached" if status == 429 else f"the status was {status}"
            return Busy(reason, float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]*)?", wait) else 0)
        said = quote(text.replace(self._key, "…") if self._key else text, 200)
        if status in (401, 402, 403):
            return PalError(f"{self.server} refuses: {said}. PAL reads a key from {KEY_VARIABLE}.")
        if status in (404, 405) or _NOT_THERE.search(text):
            return PalError(f"{self.server} has no such address or --model: {said}")
        return Failure(f"the server refused with {status}: {said}")


def _without_system(messages: Sequence[Message]) -> list[Message]:
    """Return the messages with the instructions in the first, for a model with no system role."""
    system, first, *others = messages
    return [first | {"content": f"{system['content']}\n\nThe text:\n\n{first['content']}"}, *others]


def _is_same(model: str, other: str) -> bool:
    """Whether one name only adds to the other, as with a date, a tag or a folder."""
    shorter, longer = sorted((re.sub(r"[\W_]", "", n).casefold() for n in (model, other)), key=len)
    return shorter in longer


def _object_in(text: str) -> dict[str, Any]:
    """Return the JSON object that is all of the text, or an empty one."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _content(reply: dict[str, Any]) -> str:
    try:
        message, ending = reply["choices"][0]["message"], reply["choices"][0].get("finish_reason")
        content = message.get("content")
    except (LookupError, TypeError, AttributeError):
        raise BadReply("the reply was no chat completion") from None
    if ending in ("abort", "error"):
        raise Busy("the server broke off its reply")
    if ending in ("length", "repetition"):
        raise BadReply("the reply was cut off")
    # Held to a schema, a model that reasons may give its whole answer in place of its reasoning.
    reasoning = str(message.get("reasoning_content") or message.get("reasoning"))
    if not (isinstance(content, str) and content.strip()) and _object_in(reasoning):
        content = reasoning
    if ending == "content_filter" or not isinstance(content, str):
        raise BadReply("the model gave no answer")
    return content
