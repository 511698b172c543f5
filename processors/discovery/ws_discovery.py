"""One WS-Discovery multicast probe for ONVIF cameras on this machine's networks."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from wsdiscovery import QName
from wsdiscovery.discovery import ThreadedWSDiscovery
from wsdiscovery.service import Service

from memory.errors import ArgusError

PROBE_TIMEOUT_S = 3
CAMERA_TYPE = QName("http://www.onvif.org/ver10/network/wsdl", "NetworkVideoTransmitter", "dn")
"""Some cameras match the prefix `dn` as text, and ignore a probe that uses another."""
SCOPE_PREFIX = "onvif://www.onvif.org/"
MAX_NAME_LENGTH = 64


@dataclass(frozen=True, slots=True, order=True)
class OnvifDevice:
    address: str
    """The host of its ONVIF service, with the port if it states one."""
    name: str


def discover_devices() -> list[OnvifDevice]:
    """Block for `PROBE_TIMEOUT_S`, and return the cameras that answered."""
    # Some cameras reuse the probe's MessageID in their reply, which `relates_to` accepts.
    discovery = ThreadedWSDiscovery(relates_to=True)
    try:
        discovery.start()
    except OSError as error:
        raise ArgusError(f"Could not search the network ({error.strerror}). Type the camera's address.") from None
    try:
        services = discovery.searchServices(types=[CAMERA_TYPE], timeout=PROBE_TIMEOUT_S)
    finally:
        discovery.stop()
    return sorted({device for service in services if (device := _parse_service(service))})


def _parse_service(service: Service) -> OnvifDevice | None:
    scopes = dict(
        scope.getValue().removeprefix(SCOPE_PREFIX).partition("/")[::2] for scope in service.getScopes() or ()
    )
    name, hardware = (unquote(scopes.get(key, "")).replace("_", " ") for key in ("name", "hardware"))
    label = "".join(filter(str.isprintable, name if hardware in name else f"{name} {hardware}")).strip()
    # Cameras also advertise link-local and IPv6 addresses, which are less often reachable.
    for url in sorted(service.getXAddrs() or (), key=lambda url: "[" in url or "//169.254." in url):
        with suppress(ValueError):
            if (parts := urlsplit(url)).scheme == "http" and parts.hostname:
                return OnvifDevice(parts.netloc.rpartition("@")[2], label[:MAX_NAME_LENGTH] or "Camera")
    return None
