"""Install programs from conda-forge into a folder, without conda and without root."""

import argparse
import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, SolverError


async def install(prefix: Path, specs: list[str], platform: rattler.Subdir, cache: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", platform=platform, show_progress=False
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--cache", type=Path, required=True, help="where downloads are kept")
    parser.add_argument("--fallback", help="the platform to use if this one has no build")
    given = parser.parse_args()

    platforms = [rattler.Subdir.current()]
    if given.fallback:
        platforms.append(rattler.Subdir(given.fallback))
    for platform in platforms:
        try:
            asyncio.run(install(given.prefix, given.specs, platform, given.cache))
        except SolverError as error:
            sys.stderr.write(f"conda-forge has no build for {platform}: {error}\n")
        except (GatewayError, InstallerError) as error:
            sys.stderr.write(f"could not install from conda-forge: {error}\n")
            break
        else:
            return 0
    return 1


if __name__ == "__main__":
    # Skip the interpreter's shutdown, which rattler's threads sometimes abort.
    os._exit(main())
