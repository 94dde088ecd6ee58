"""Keep other sites, and anyone without the token, from reading the page or posting to it."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a forgotten class must leave no pictures in the browser's cache
}


def guard(app: Flask, token: str) -> None:
    """With no token, only requests that were addressed to the loopback address are answered."""

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if not token and not _names_loopback(request.host):
            # A site can point its own name at 127.0.0.1, and its scripts would then count as this page's.
            abort(403, "Open this page as localhost or 127.0.0.1, or start it with --token.")
        if not _from_this_page():
            abort(403, "Another site may not use this page.")
        if not token or request.endpoint == "static":
            return None
        cookie = f"mgc_teach_{request.environ['SERVER_PORT']}"  # browsers share cookies between a host's ports
        if _same(request.args.get("token", ""), token):
            response = redirect(url_for("pages.classes"))  # which takes the token out of the address bar
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
            return response
        if not _same(request.cookies.get(cookie, ""), token):
            abort(403, "Open the link that mgc teach printed. Its token is new at each start.")
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response


def _names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _from_this_page() -> bool:
    """Another site may link to the page, and nothing more. Scripts cannot set or leave out these headers."""
    headers = request.headers
    if request.method not in ("GET", "HEAD"):
        return headers.get("Origin", "").partition("://")[2] == request.host
    own = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    return own or headers.get("Sec-Fetch-Dest") == "document"


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())
