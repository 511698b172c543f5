"""The listening socket, and this machine's host names."""

import socket
from ipaddress import ip_address

import ifaddr

from argus_live.settings import Settings
from argus_live.settings.server import ServerSettings
from memory.errors import ArgusError

LOOPBACK = ("localhost", "127.0.0.1")


def open_listener(settings: Settings) -> socket.socket:
    """Bind the port on loopback, or on all interfaces if `server.lan` is set."""
    port = settings.server.port
    try:
        listener = socket.create_server(("0.0.0.0" if settings.server.lan else "127.0.0.1", port))
    except OSError as error:
        cause = "is not allowed for this user" if isinstance(error, PermissionError) else "is already in use"
        raise ArgusError(f"Port {port} {cause}. Stop what is using it, or choose another with --port.") from None
    # Connections inherit this. Without it, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def list_lan_addresses() -> list[str]:
    """Return this machine's IPv4 addresses, private ranges first. This causes no network traffic."""
    addresses = [str(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    reachable = [ip for ip in addresses if not ip_address(ip).is_loopback and not ip_address(ip).is_link_local]
    return sorted(reachable, key=lambda ip: (not ip.startswith("192.168."), not ip.startswith("10.")))


def list_host_names(settings: ServerSettings) -> set[str]:
    """Return the names that are accepted in the Host header, and that the certificate covers."""
    names = {*LOOPBACK, *settings.hosts}
    if settings.lan:
        host_name = socket.gethostname()
        names |= {host_name, f"{host_name.partition('.')[0]}.local", *list_lan_addresses()}
    return {name.lower() for name in names}
