"""`make openapi` rewrites docs/openapi.json with this."""

import json
from pathlib import Path

from memspace_functions.api.app import openapi_document

PATH = Path(__file__).parents[2] / "docs" / "openapi.json"

if __name__ == "__main__":
    PATH.write_text(json.dumps(openapi_document(), indent=1, sort_keys=True) + "\n")
