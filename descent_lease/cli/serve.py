"""`descent-lease serve`."""

from typing import Annotated, Literal

from descent_lease.cli.options import (
    DEFAULT_DATA,
    DEFAULT_HOST,
    DEFAULT_PORT,
    Data,
    StoreUrl,
    option,
)

Host = Annotated[str, option("host", "The address to listen on; 0.0.0.0 for every network.")]
Port = Annotated[int, option("port", "The port for sockets, API and pages.", min=0, max=65535)]
PublicUrl = Annotated[str | None, option("public-url", "Where people reach it, for links.")]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"],
    option("log-level", "The least level logged.", case_sensitive=False),
]


def command(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data: Data = DEFAULT_DATA,
    store: StoreUrl = None,
    node: Annotated[str | None, option("node", "This node's name in the claim ledger.")] = None,
    advertise_url: Annotated[
        str | None, option("advertise-url", "Where other nodes and redirected clients reach it.")
    ] = None,
    internal_url: Annotated[
        str | None, option("internal-url", "Where other nodes reach it, if not at that URL.")
    ] = None,
    public_url: PublicUrl = None,
    workers: Annotated[
        int,
        option(
            "workers",
            "Run this many nodes on PostgreSQL. They share the port, and each also takes one of"
            " the ports after it.",
            min=1,
            max=256,
        ),
    ] = 1,
    log_level: LogLevel = "info",
) -> None:
    """Run a node."""
    from descent_lease.server.logs import configure_logging
    from descent_lease.server.settings import Settings

    configure_logging(log_level)
    settings = Settings(host, port, data, store, node, advertise_url, public_url, internal_url)
    if workers > 1:
        from descent_lease.server.cluster.workers import supervise

        supervise(settings, workers, log_level)
    else:
        from descent_lease.server.run import serve

        serve(settings)
