"""The CDK app. `cdk deploy --all` runs it; run alone, it writes the templates to cdk.out."""

import os
import sys
from pathlib import Path

from infra.node import put_node_on_path
from memspace_core.errors import MemspaceError
from memspace_local.errors import LocalError


def main() -> None:
    put_node_on_path()
    # Importing aws_cdk starts Node.
    from infra.assembly import synthesize

    folder = Path(os.environ.get("CDK_OUTDIR") or Path(__file__).parent / "cdk.out")
    stacks = synthesize(folder)
    print(f"Wrote the stacks {' and '.join(stacks)} to {folder}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (MemspaceError, LocalError) as error:
        sys.exit(f"Cannot synthesize. {error}")
