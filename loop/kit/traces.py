"""Takes secrets out of a Playwright trace, which has no way to leave them out."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from .redaction import HIDDEN, occurrences, redact


def redact_trace(file: Path, secrets: Sequence[str]) -> None:
    def hidden(value: object) -> object:
        if isinstance(value, dict):
            return {key: hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(hidden, value))
        return redact(value, secrets) if isinstance(value, str) else value

    def cleaned(name: str, data: bytes) -> bytes:
        if name.endswith((".trace", ".network")):
            lines = (json.dumps(hidden(json.loads(line))) for line in data.splitlines() if line)
            return "\n".join(lines).encode()
        is_a_picture = name.endswith((".jpeg", ".jpg", ".png", ".webp"))
        if is_a_picture or not any(occurrences(data, secret) for secret in secrets):
            return data
        return HIDDEN.encode()

    if secrets and file.exists():
        with (
            zipfile.ZipFile(io.BytesIO(file.read_bytes())) as old,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for name in old.namelist():
                new.writestr(name, cleaned(name, old.read(name)))
