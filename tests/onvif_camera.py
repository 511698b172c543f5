"""A simulated ONVIF camera: WS-Discovery replies, and SOAP with WS-Security checked against a wrong clock.

`python -m tests.onvif_camera COMMAND...` runs a command beside a discoverable camera, in a new network namespace only.
"""

import base64
import hashlib
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from xml.etree import ElementTree

from tests.loopback import LoopbackServer

USERNAME, PASSWORD = "admin", "p<a>ss&wörd"
CLOCK_ERROR = timedelta(hours=-5)
PROFILES = {"tiny": ("A", 176, 144), "main": ("A", 1280, 720), "sub": ("A", 640, 360), "other": ("B", 3840, 2160)}
"""By token: video input, width and height."""
NAMESPACE_HOST = "192.0.2.1"
DISCOVERY = "http://schemas.xmlsoap.org/ws/2005/04/discovery"
MULTICAST_GROUP = "239.255.255.250"

ENVELOPE = f"""<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
 xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" xmlns:d="{DISCOVERY}"
 xmlns:dn="http://www.onvif.org/ver10/network/wsdl" xmlns:tds="http://www.onvif.org/ver10/device/wsdl"
 xmlns:trt="http://www.onvif.org/ver10/media/wsdl" xmlns:tt="http://www.onvif.org/ver10/schema"
 xmlns:ter="http://www.onvif.org/ver10/error"><s:Header>{{}}</s:Header><s:Body>{{}}</s:Body></s:Envelope>"""
NOT_AUTHORIZED = """<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:NotAuthorized</s:Value>
</s:Subcode></s:Code><s:Reason><s:Text xml:lang="en">Request refused</s:Text></s:Reason></s:Fault>"""


def format_elements(prefix, **children):
    return "".join(f"<{prefix}:{name}>{content}</{prefix}:{name}>" for name, content in children.items())


def is_authenticated(request):
    names = "Username", "Password", "Nonce", "Created"
    username, digest, nonce, created = (request.findtext(f".//{{*}}{name}") for name in names)
    if username != USERNAME or abs(datetime.fromisoformat(created) - datetime.now(UTC) - CLOCK_ERROR).seconds > 60:
        return False
    return base64.b64decode(digest) == hashlib.sha1(base64.b64decode(nonce) + (created + PASSWORD).encode()).digest()


def format_profile(token, video_input, width, height):
    common = format_elements("tt", Name=token, UseCount=1)
    bounds = f'<tt:Bounds x="0" y="0" width="{width}" height="{height}"/>'
    resolution = format_elements("tt", Width=width, Height=height)
    return f"""<trt:Profiles token="{token}"><tt:Name>{token}</tt:Name>
    <tt:VideoSourceConfiguration token="s">{common}{format_elements("tt", SourceToken=video_input)}{bounds}
    </tt:VideoSourceConfiguration><tt:VideoEncoderConfiguration token="e">{common}
    {format_elements("tt", Encoding="H264", Resolution=resolution, Quality=4)}</tt:VideoEncoderConfiguration>
    </trt:Profiles>"""


def build_response(request, rtsp_port):
    """Return the HTTP status and the SOAP body. The camera misreports its own host, as many do."""
    [operation] = request.find("{*}Body")
    name = operation.tag.rpartition("}")[2]
    if name == "GetSystemDateAndTime":
        now = datetime.now(UTC) + CLOCK_ERROR
        time = format_elements("tt", Hour=now.hour, Minute=now.minute, Second=now.second)
        date = format_elements("tt", Year=now.year, Month=now.month, Day=now.day)
        utc = format_elements("tt", Time=time, Date=date)
        clock = format_elements("tt", DateTimeType="Manual", DaylightSavings="false", UTCDateTime=utc)
        return 200, format_elements("tds", GetSystemDateAndTimeResponse=format_elements("tds", SystemDateAndTime=clock))
    if not is_authenticated(request):
        return 400, NOT_AUTHORIZED
    if name == "GetServices":
        namespace, version = "http://www.onvif.org/ver10/media/wsdl", format_elements("tt", Major=2, Minor=60)
        service = format_elements("tds", Namespace=namespace, XAddr="http://127.0.0.9/onvif/media", Version=version)
        return 200, format_elements("tds", GetServicesResponse=format_elements("tds", Service=service))
    if name == "GetProfiles":
        profiles = "".join(format_profile(token, *profile) for token, profile in PROFILES.items())
        return 200, format_elements("trt", GetProfilesResponse=profiles)
    assert name == "GetStreamUri" and operation.findtext(".//{*}Protocol") == "RTSP"
    url = f"rtsp://user:embedded@127.0.0.9:{rtsp_port}/{operation.findtext('{*}ProfileToken')}"
    uri = format_elements("tt", Uri=url, InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S")
    return 200, format_elements("trt", GetStreamUriResponse=format_elements("trt", MediaUri=uri))


@contextmanager
def serve_onvif(rtsp_port):
    """Yield the address of a camera on loopback, whose streams are the paths `main` and `sub` at `rtsp_port`."""

    class SoapHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = build_response(request, rtsp_port)
            self.send_response(status)
            self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
            self.end_headers()
            self.wfile.write(ENVELOPE.format("", body).encode())

        def log_message(self, *_):
            pass

    with LoopbackServer(SoapHandler) as server:
        yield server.url.removeprefix("http://")


def answer_probes(listener):
    while True:
        data, sender = listener.recvfrom(65535)
        probe = ElementTree.fromstring(data)
        if probe.findtext(".//{*}Probe/{*}Types") != "dn:NetworkVideoTransmitter":
            continue
        print("Probed", flush=True)
        header = format_elements(
            "a", MessageID=uuid.uuid4().urn, RelatesTo=probe.findtext(".//{*}MessageID"),
            To="http://schemas.xmlsoap.org/ws/2004/08/addressing/role/anonymous", Action=f"{DISCOVERY}/ProbeMatches",
        )  # fmt: skip
        match = format_elements("a", EndpointReference=format_elements("a", Address="urn:uuid:1")) + format_elements(
            "d",
            Types="dn:NetworkVideoTransmitter",
            Scopes="onvif://www.onvif.org/name/Hall%20Camera onvif://www.onvif.org/hardware/C100",
            XAddrs=f"http://[fe80::1]/onvif/device_service http://{NAMESPACE_HOST}:8000/onvif/device_service",
            MetadataVersion=1,
        )
        body = format_elements("d", ProbeMatches=format_elements("d", ProbeMatch=match))
        listener.sendto(ENVELOPE.format(header, body).encode(), sender)


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a new network namespace"
    for arguments in (f"address add {NAMESPACE_HOST}/32 dev lo", "link set lo multicast on"):
        subprocess.run(["ip", *arguments.split()], check=True)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as multicast:
        multicast.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        multicast.bind((MULTICAST_GROUP, 3702))
        membership = socket.inet_aton(MULTICAST_GROUP) + socket.inet_aton(NAMESPACE_HOST)
        multicast.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        threading.Thread(target=answer_probes, args=[multicast], daemon=True).start()
        sys.exit(subprocess.call(sys.argv[1:]))
