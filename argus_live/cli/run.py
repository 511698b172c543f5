"""`argus run` and `argus demo`."""

from typing import Annotated

import typer

from argus_live.cli.context import create_container
from argus_live.core.garbage_collection import suspend_garbage_collection

Port = Annotated[int | None, typer.Option(metavar="N", help="The dashboard's port.", show_default=False)]
Lan = Annotated[bool, typer.Option("--lan", help="Serve HTTPS to the local network, and print a QR code for a phone.")]
Talk = Annotated[bool, typer.Option("--talk", help="Also listen and speak through this machine's own devices.")]


def run_cameras(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE...]",
            help="A webcam number or device, an RTSP or HTTP URL, or a file. hall=rtsp://... names it.",
        ),
    ] = None,
    port: Port = None,
    lan: Lan = False,
    talk: Talk = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Examine the pictures on a Ray cluster.")] = None,
) -> None:
    """Watch cameras, and serve the dashboard and voice."""
    with suspend_garbage_collection():
        from argus_live.app import runner

    runner.run(create_container(server={"port": port, "lan": lan or None}), sources or [], talk=talk, ray=ray)


def run_demo(port: Port = None, lan: Lan = False, talk: Talk = False) -> None:
    """Run on a sample scene that Argus makes itself."""
    from argus_live.app import runner
    from argus_live.app.sample import SampleContainer
    from argus_live.settings.loader import load_settings

    sample = SampleContainer(load_settings(server={"port": port, "lan": lan or None}))
    try:
        runner.run(sample, [], talk=talk, startup_task=sample.play_clip)
    finally:
        sample.stop()
