"""Where the table listens, and how a phone finds it."""

import io
import ipaddress
import os
import socket

import psutil
import segno
from rich.console import Console
from rich.text import Text

from fivecrowns_env.errors import FiveCrownsError

LOOPBACK = "127.0.0.1"
_HOME_NETWORKS = "192.168.", "10."  # containers' bridges are mostly in 172.16/12


def lan_addresses() -> list[str]:
    """This machine's private addresses, with the likeliest to be the Wi-Fi's first."""
    running = {name for name, status in psutil.net_if_stats().items() if status.isup}
    found = {
        ipaddress.IPv4Address(each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in running and each.family == socket.AF_INET
    }
    private = sorted(
        str(each)
        for each in found
        if not (each.is_global or each.is_loopback or each.is_link_local)
    )
    return sorted(private, key=lambda each: [not each.startswith(h) for h in _HOME_NETWORKS])


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise FiveCrownsError(f"cannot use port {port}: {reason}. Choose another --port.") from None


def print_qr_code(url: str) -> None:
    """In its own colours, so that it reads on a light terminal too."""
    drawing = io.StringIO()
    segno.make_qr(url).terminal(drawing, compact=True)
    console = Console(soft_wrap=True)
    if console.encoding.startswith("utf"):  # or it has no blocks to draw with
        console.print(Text(drawing.getvalue().rstrip("\n"), "bright_white on black"))
