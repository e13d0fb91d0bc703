"""`serve`, which runs the server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli import site
from roomprint.cli.stores import Data, Database, file_option, open_store, read_text
from roomprint.core.errors import RoomprintError

app = typer.Typer()
app.add_typer(site.app, name="site")


@app.command()
def serve(
    data: Data = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8003,
    database: Database = None,
    mqtt: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="ROOMPRINT_MQTT",
            help="Your broker, as mqtt://user@host. The password comes from ROOMPRINT_MQTT_PASSWORD or a file.",
        ),
    ] = None,
    mqtt_password_file: Annotated[Path | None, file_option("Holds the broker's password.")] = None,
    mqtt_site: Annotated[str | None, typer.Option(help="The site that ESPresense feeds, if there are several.")] = None,
    find3_topics: Annotated[bool, typer.Option("--find3-topics", help="Also speak FIND3's MQTT topics.")] = False,
    tls_certificate: Annotated[Path | None, file_option("Serve HTTPS with this PEM certificate.")] = None,
    tls_key: Annotated[Path | None, file_option("Its private key, if that is a file of its own.")] = None,
    sign_in: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", envvar="ROOMPRINT_SIGN_IN", help="Let people sign in by OpenID Connect, as it says."
        ),
    ] = None,
    rate_limit: Annotated[float | None, typer.Option(min=0.1, help="Requests a second for each key.")] = None,
    announce: Annotated[
        bool,
        typer.Option(envvar="ROOMPRINT_ANNOUNCE", help="Let Home Assistant find the server, if others can connect."),
    ] = True,
    supervisor: Annotated[
        str | None, typer.Option(metavar="URL", help="For the add-on: Home Assistant's Supervisor.", hidden=True)
    ] = None,
) -> None:
    """Run the server: the HTTP API, FIND3's protocol, MQTT and the web page."""
    from roomprint.learning.precompile import precompile, precompiling
    from roomprint.server.http.provider import SignIn
    from roomprint.server.process import running
    from roomprint.server.process.addon import Supervisor

    if not mqtt and mqtt_password_file:
        raise RoomprintError("The password file is for a broker, but there is none. Add --mqtt URL.")
    if tls_key and not tls_certificate:
        raise RoomprintError("--tls-key needs --tls-certificate.")
    password = os.getenv("ROOMPRINT_MQTT_PASSWORD")
    if mqtt_password_file:
        password = read_text(mqtt_password_file).rstrip("\r\n")
    rate = rate_limit or running.Options.rate
    added_on = Supervisor(supervisor, os.getenv("SUPERVISOR_TOKEN", "")) if supervisor else None
    people = SignIn.from_toml(read_text(sign_in)) if sign_in else None
    options = running.Options(
        host, port, rate, tls_certificate, tls_key, mqtt, password, mqtt_site, find3_topics, announce, added_on, people
    )
    with open_store(data, database) as store:
        if any(site.fitted for site in store.sites()):
            precompile()
        with precompiling(idle=True, wait=False):  # for the first model
            running.serve(store, options)
