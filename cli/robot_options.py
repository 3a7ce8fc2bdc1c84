"""Options for reaching a robot and for serving the page."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from ..core import PraeError
from .options import together
from .terminal.console import has_terminal

if TYPE_CHECKING:
    from ..collector import Login

LOOPBACK = "127.0.0.1"

login_options = together(
    click.option(
        "--port", type=click.IntRange(1, 65535), help="The robot's port. [default: 9559; with --tls, 9503]"
    ),
    click.option(
        "--tls", is_flag=True, help="For NAOqi 2.9. The password is PRAE_ROBOT_PASSWORD, or asked for."
    ),
    click.option("--user", default="nao", help="The login on the robot, with --tls."),
)
link_options = together(
    login_options,
    click.option(
        "--camera",
        type=click.Choice(["top", "bottom"]),
        help="The robot's camera. [default: the plan's, or bottom]",
    ),
)
page_options = together(
    click.option(
        "--page-host",
        default=LOOPBACK,
        metavar="IP",
        help="Where the web page listens. For a phone, give this computer's address on the network.",
    ),
    click.option(
        "--page-port",
        type=click.IntRange(0, 65535),
        help="The web page's port. [default: 8559, or a free one]",
    ),
)
no_page_option = click.option("--no-page", is_flag=True, help="Serve no web page.")
model_link_options = together(
    click.option("--robot-ip", metavar="IP", help="Use this robot, and no store; 127.0.0.1 for `prae sim`."),
    login_options,
    click.option(
        "--other-robot",
        is_flag=True,
        help="Let a model of the simulator meet a real robot, or the other way round. Motions are rehearsed.",
    ),
    page_options,
    no_page_option,
)


def joints_option(default: str) -> Callable[[Any], Any]:
    """Make --joints, whose value reaches the command as the joints' names: none if it was not given."""

    def joints_of(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, ...]:
        if text is None:
            return ()
        from ..collector.motion.joints import joints_in

        try:
            return joints_in(text.replace(",", " ").split())
        except PraeError as error:
            raise click.BadParameter(str(error)) from None

    about = f"The joints to record and move: any of arms,head,hands. {default}"
    return click.option("--joints", metavar="GROUPS", callback=joints_of, help=about)


def refuse_unless(is_allowed: bool, when: str, **given: object) -> None:
    """Refuse options that would otherwise be ignored."""
    for name, value in given.items():
        if value is not None and value is not False and not is_allowed:
            raise click.UsageError(f"--{name.replace('_', '-')} is for use {when}.")


def port_and_login(port: int | None, tls: bool, user: str) -> tuple[int, "Login | None"]:
    from ..collector.nao.link import PLAIN_PORT, TLS_PORT, Login

    if not tls:
        return port or PLAIN_PORT, None
    # Never an option, which every user of the machine could read in the list of processes.
    password = os.environ.get("PRAE_ROBOT_PASSWORD")
    if password is None:
        if not has_terminal():
            raise click.UsageError("With --tls and no terminal, set PRAE_ROBOT_PASSWORD.")
        password = click.prompt(f"Password of {user} on the robot", hide_input=True, err=True)
    return port or TLS_PORT, Login(user, password)


def asks_for_page(page_host: str, page_port: int | None) -> bool:
    """Tell whether a page option was given, which says that someone will be at the page."""
    return page_port is not None or page_host != LOOPBACK


def announce_page(url: str) -> None:
    """Print the page's address, and its QR code where a phone could reach it."""
    click.echo(f"The page is at {url}", err=True)  # not a remark, which would hide the token
    if urlsplit(url).hostname not in (LOOPBACK, "localhost", "::1") and sys.stderr.isatty():
        import segno

        segno.make(url).terminal(sys.stderr, compact=True)
