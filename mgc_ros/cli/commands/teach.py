"""`mgc teach`: serve the teaching page on a memory."""

import argparse
import os
import signal
import sys
import threading
import webbrowser
from pathlib import Path

from mgc_ros.nodes.settings import NAMESPACE, ClusteringNodeSettings
from mgc_ros.support.process_tuning import ONE_THREAD

DEFAULT_PORT = 8642


def configure(parser: argparse.ArgumentParser) -> None:
    default = ClusteringNodeSettings().path(simulated_time=False)
    parser.add_argument(
        "file", type=Path, nargs="?", default=default, metavar="FILE", help="the memory; without it, the nodes' own"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="the address to listen on; 0.0.0.0 is every network. Beyond the loopback address the page needs a token",
    )
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"without it {DEFAULT_PORT}, or a free one if that is taken"
    )
    parser.add_argument("--token", action="store_true", help="need a token on the loopback address too")
    parser.add_argument("--namespace", default=NAMESPACE, help=f"of the nodes that Live shows (default: {NAMESPACE})")
    parser.add_argument(
        "--browser",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="open the page, when run in a terminal on a desktop",
    )


def run(args: argparse.Namespace) -> None:
    os.environ.update(ONE_THREAD | os.environ)  # the other cores are the nodes'
    import segno

    from mgc_ros.teaching.server import listen, serving

    listener = listen(args.host, DEFAULT_PORT if args.port is None else args.port, or_any_port=args.port is None)
    with listener, serving(args.file, listener, args.namespace, args.token) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(f"Teaching {args.file}. Ctrl-C ends it. Open:", *server.links, sep="\n  ", flush=True)
        if not server.loopback:
            print("The page is not encrypted: use it on a network that you trust.", flush=True)
            if sys.stdout.isatty():
                segno.make(server.links[0], micro=False).terminal(compact=True)
        elif args.browser and sys.stdout.isatty() and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            threading.Thread(target=webbrowser.open, args=server.links[:1], daemon=True).start()
        server.run()
