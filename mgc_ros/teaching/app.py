"""Put the web application together, and turn its errors into messages."""

from pathlib import Path

from flask import Flask, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.user_edits.decisions import MAX_NAME_LENGTH
from mgc_ros.support.wording import counted
from mgc_ros.teaching import wording
from mgc_ros.teaching.access import guard
from mgc_ros.teaching.actions import actions
from mgc_ros.teaching.dialogs import dialogs
from mgc_ros.teaching.live import LiveView
from mgc_ros.teaching.opening import Opener
from mgc_ros.teaching.pages import pages
from mgc_ros.teaching.stamps import OutOfDate

MAX_REQUEST_BYTES = 4 * 2**20  # a form lists the views of the classes that it edits


def create_app(path: Path, live: LiveView, token: str = "") -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES)
    app.extensions.update(opener=Opener(path), live=live)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(MAX_NAME_LENGTH=MAX_NAME_LENGTH)
    app.jinja_env.filters.update(counted=counted, sentence=wording.sentence, jpeg=wording.jpeg_address)
    app.jinja_env.filters.update(ago=wording.ago, colour=wording.css_colour)
    guard(app, token)
    for blueprint in pages, dialogs, actions:
        app.register_blueprint(blueprint)
    app.register_error_handler(InputError, _refuse)
    app.register_error_handler(HTTPException, _refuse)
    return app


def _refuse(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        message, status = str(error.description), error.code or 400
    else:
        message, status = wording.sentence(str(error)), 409 if isinstance(error, OutOfDate) else 400
    if request.accept_mimetypes.best == "application/json":
        return jsonify(message=message), status
    return render_template("refusal.html", message=message), status
