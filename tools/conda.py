"""Installs conda-forge packages without conda."""

import argparse
import asyncio
import os
import sys

import rattler


async def install(prefix: str, specs: list[str], platform: rattler.Platform) -> None:
    # Packages match CPUs by name and miss some, such as zen3. Ask for the AVX2 level instead.
    level = rattler.VirtualPackageOverrides(archspec=rattler.Override.string("x86_64_v3"))
    virtual_packages = rattler.VirtualPackage.detect(level)
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=virtual_packages
    )
    await rattler.install(
        records, target_prefix=prefix, platform=platform, show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--platform", type=rattler.Platform, default=rattler.Platform.current())
    options = parser.parse_args()
    asyncio.run(install(options.prefix, options.specs, options.platform))
    os._exit(0)  # a normal exit sometimes aborts, after rattler has finished
