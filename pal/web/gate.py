"""Which requests the page answers: those for its own name, from its own pages."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from pal.errors import PalError

_USUAL_PORTS = {"http": 80, "https": 443}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _bracketed(name: str) -> str:
    return f"[{name}]" if ":" in name else name


def public_url(text: str) -> SplitResult:
    """Parse --public-url, and spell it as a browser does in a request."""
    try:
        url = urlsplit(text.strip())
        name, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        name = ""
    if not name or url.scheme not in _USUAL_PORTS or url.query or url.fragment or url.username:
        raise PalError(f"--public-url takes an address like https://example.org/pal, not {text}.")
    netloc = _bracketed(name) + f":{port}" * (port not in (None, _USUAL_PORTS[url.scheme]))
    return url._replace(netloc=netloc, path=url.path.rstrip("/"))


@dataclass(frozen=True)
class Gate:
    host: str  # that the server listens on
    public: SplitResult | None = None  # where a proxy or a tunnel shows it

    def base(self, port: int) -> str:
        if self.public:
            return self.public.geturl()
        name = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        return f"http://{_bracketed(name)}:{port}"

    def admits(self, host: str, origin: str | None) -> bool:
        """Whether to answer a request. A proxy may ask by the public name or the server's own."""
        origins, name = [None, f"http://{host}"], urlsplit(f"//{host}").hostname or ""
        if self.public:
            public = f"{self.public.scheme}://{self.public.netloc}"
            if name == self.public.hostname and not is_loopback(name):
                return origin in (None, public)
            origins.append(public)
        return origin in origins and self._is_own(name)

    def _is_own(self, name: str) -> bool:
        """Whether the name is this machine's. Any other could be a web site's, pointed here."""
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        return bool(_address(name)) or name in (self.host.lower(), socket.gethostname().lower())
