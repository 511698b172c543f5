"""HTTP server settings."""

from pydantic import Field

from argus_live.settings.base import Section


class ServerSettings(Section):
    """HTTP server settings."""

    port: int = Field(default=8440, ge=0, le=65535)
    """The port of the dashboard and API. 0 takes any free one."""
    lan: bool = False
    """Serve HTTPS to the local network. Otherwise only this machine can connect."""
    hosts: list[str] = Field(default=[], max_length=32)
    """More names by which this machine may be reached, such as a reverse proxy's. Any other is refused."""
    requests_per_second: int = Field(default=100, ge=1)
    """The steady rate of requests allowed from one address. Ten seconds' worth may come at once."""
