"""The local runner's one error."""


class LocalError(Exception):
    """Something on this machine is in the way. The message names it and the way out."""
