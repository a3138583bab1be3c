"""A model behind HTTP, without torch: flask --app 'examples.server:serving("MODEL")' run

POST a JSON list of rows to /describe.
"""

from flask import Flask, request
from flask.typing import ResponseReturnValue

import t2t

MOST_BYTES = 1 << 20


def serving(folder: str) -> Flask:
    model = t2t.load(folder)  # one model serves every thread
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    @app.post("/describe")
    def describe() -> ResponseReturnValue:
        rows = request.get_json()
        if not isinstance(rows, list):  # generate would take a string for the name of a file
            return {"error": "Send a list of rows."}, 400
        try:
            results = model.generate(rows)
        except t2t.InputError as error:
            return {"error": str(error)}, 400
        return [
            {key: getattr(each, key) for key in ("text", "unsupported", "held_back", "omitted")} for each in results
        ]

    return app
