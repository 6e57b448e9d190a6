"""Installs one package from conda-forge: `python -m memspace_local.conda_forge SPEC PREFIX CACHE`.

Prints "installed", or else the reason why not. Progress goes to stderr.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _install(spec: str, prefix: Path, cache: Path) -> None:
    records = await solve(
        ["conda-forge"],
        [spec],
        gateway=Gateway(cache_dir=cache / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"  {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr, flush=True)
    await install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:  # noqa: BLE001 - py-rattler's errors share no base class
        print(" ".join(str(error).split()), flush=True)
        os._exit(1)
    print("installed", flush=True)
    os._exit(0)
