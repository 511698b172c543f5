"""Asking an ONVIF camera for the RTSP addresses of its main stream and its sub-stream."""

import asyncio
import logging
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from memory.errors import ArgusError
from processors.media.stream_check import RECOMMENDED_SHORT_SIDE_PX

QUERY_TIMEOUT_S = 30
"""For all requests together. It includes parsing the WSDL files, which takes seconds on a small computer."""

STREAM_SETUP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
_AUTHENTICATION_FAULT = re.compile(r"authori[sz]|authentic|security|password|\b40[13]\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class StreamAddresses:
    source: str
    substream: str | None


def query_streams(address: str, username: str | None, password: str | None) -> StreamAddresses:
    """`address` is a host with an optional port. The login is sent to that host only."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"http://{address.strip()}")
        host, port = parts.hostname, parts.port or 80
    except ValueError:
        host = None
    if not host or parts.scheme != "http" or "@" in address:
        raise ArgusError("That is not an ONVIF address. Give a host and, unless it is 80, a port: 192.168.1.20:8000.")
    # The ONVIF library configures the root logger and deletes the proxy variables, so it gets a process of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_run_query, host, port, username or "", password or "").result()


def _run_query(host: str, port: int, username: str, password: str) -> StreamAddresses:
    logging.disable()
    import aiohttp

    try:
        return asyncio.run(asyncio.wait_for(_query_camera(host, port, username, password), QUERY_TIMEOUT_S))
    except ArgusError:
        raise
    except (OSError, aiohttp.ClientConnectionError):
        description = "does not answer ONVIF requests. Check the address and port, and that ONVIF is switched on"
    except Exception as error:  # Cameras return malformed SOAP of every kind.
        details = " ".join(str(getattr(error, name, "")) for name in ("message", "code", "status_code"))
        details += " ".join(str(code) for code in getattr(error, "subcodes", None) or ())
        if _AUTHENTICATION_FAULT.search(details):
            description = "refused the ONVIF login. Check it; some cameras need a separate ONVIF user"
        else:
            description = "did not list its streams over ONVIF. Type its RTSP address instead"
    raise ArgusError(f"{host} {description}.")


async def _query_camera(host: str, port: int, username: str, password: str) -> StreamAddresses:
    from onvif import ONVIFCamera

    # The password digest includes a timestamp, which `adjust_time` sets by the camera's clock.
    camera = ONVIFCamera(host, port, username, password, no_cache=True, adjust_time=True, nat_override=True)
    try:
        await camera.update_xaddrs()
        media = await camera.create_media_service()
        profiles = [profile for profile in await media.GetProfiles() if profile.VideoEncoderConfiguration]
        if not profiles:
            raise ArgusError(f"{host} has no ONVIF video profile. Type its RTSP address instead.")
        urls = []
        for profile in _select_profiles(profiles):
            reply = await media.GetStreamUri({"StreamSetup": STREAM_SETUP, "ProfileToken": profile.token})
            urls.append(_replace_host(reply.Uri, host))
    finally:
        await camera.close()
    return StreamAddresses(urls[0], urls[1] if len(urls) > 1 else None)


def _select_profiles(profiles: list[Any]) -> list[Any]:
    """Return the largest profile of the first video input, then the best smaller one, if there is any."""

    def get_input(profile: Any) -> object:
        return profile.VideoSourceConfiguration and profile.VideoSourceConfiguration.SourceToken

    def get_short_side(profile: Any) -> int:
        resolution = profile.VideoEncoderConfiguration.Resolution
        return int(min(resolution.Width, resolution.Height))

    same_input = [profile for profile in profiles if get_input(profile) == get_input(profiles[0])]
    main = max(same_input, key=get_short_side)
    smaller = sorted((item for item in same_input if get_short_side(item) < get_short_side(main)), key=get_short_side)
    sufficient = [profile for profile in smaller if get_short_side(profile) >= RECOMMENDED_SHORT_SIDE_PX]
    return [main, *(sufficient[:1] or smaller[-1:])]


def _replace_host(url: str, host: str) -> str:
    """Cameras report 0.0.0.0, a stale address or one behind NAT, and some embed the login."""
    parts = urlsplit(url)
    netloc = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    return parts._replace(netloc=netloc).geturl()
