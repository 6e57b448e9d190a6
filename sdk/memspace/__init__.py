"""The memspace client, its agent tools and its command line. It imports nothing from the server."""

from memspace._client import Client
from memspace._emit import emit
from memspace._space import Space
from memspace._tools.adapters import Tools
from memspace.errors import MemspaceError

__all__ = ["Client", "MemspaceError", "Space", "Tools", "emit"]
