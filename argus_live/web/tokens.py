"""The access token, and the credentials derived from it."""

import hmac
import secrets
from dataclasses import dataclass, field

from argus_live.settings import Settings
from argus_live.settings.private_file import write_private


@dataclass(frozen=True, slots=True)
class Credentials:
    """The derived values are HMACs, so they do not reveal the token."""

    token: str = field(repr=False)

    @property
    def tool_token(self) -> str:
        """For other programs: it grants the API, but no owner-only route."""
        return self._derive_secret("tools")

    @property
    def cookie(self) -> str:
        return self._derive_secret("cookie")

    @property
    def cookie_name(self) -> str:
        """Browsers share cookies between ports, so each instance on a machine needs a distinct name."""
        return f"argus_{self._derive_secret('name')[:8]}"

    def _derive_secret(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def load_access_token(settings: Settings) -> str:
    """Return the configured token, else the one in the data directory, which is generated on first use."""
    if settings.token and settings.token.get_secret_value():
        return settings.token.get_secret_value()
    path = settings.data / "token"
    if not path.exists() or not path.read_text(encoding="utf-8-sig").strip():
        write_private(path, secrets.token_urlsafe(24).encode())
    return path.read_text(encoding="utf-8-sig").strip()


def matches_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
