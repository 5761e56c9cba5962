"""`allow_hosts` as Chromium's flags, since routing a context stops no redirect or WebSocket."""

import os
import re
from collections.abc import Sequence

_PLACE = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)(?::(\d+))?")


def fence(allow_hosts: Sequence[str] | None, url: str) -> list[str]:
    """`url` is the site's, with its port."""
    if allow_hosts is None:
        return []
    listed = {_place(entry) for entry in allow_hosts}
    own, port = _place(url)
    has_ports = any(host == own and its_port for host, its_port in listed)
    usual = "443" if url.startswith("https") else "80"
    places = sorted({*listed, (own, port or usual if has_ports else "")})
    rules = [
        f"MAP {host}:{port} {host}:{port}"
        if port and "*" not in host
        else f"EXCLUDE {host.strip('[]')}"
        for host, port in places
        if host
    ]
    flags = [f"--host-resolver-rules={', '.join([*rules, 'MAP * ~NOTFOUND'])}"]
    # A proxy resolves names itself, so it is used only where the study lists it.
    proxies = (v for name, v in os.environ.items() if name.lower() in ("http_proxy", "https_proxy"))
    is_listed = {_place(proxy)[0] for proxy in proxies} & {host for host, _ in listed} - {own}
    return flags if is_listed else [*flags, "--no-proxy-server"]


def _place(address: str) -> tuple[str, str]:
    found = _PLACE.match(address.strip().lower())
    assert found  # every part of the pattern is optional
    return found[1], found[2] or ""
