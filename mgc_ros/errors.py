"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A bad file, frame or setting. Its message is one line that names the cause and, where there is one, the cure."""
