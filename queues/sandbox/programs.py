"""Real server programs from conda-forge, kept in the user's cache."""

import asyncio
import fcntl
import os
import re
import shutil
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve

from queues.core.errors import UserError

CHANNEL = "conda-forge"


def obtain(*packages: str) -> Path:
    """A bin folder that holds these packages' programs. Only the first call needs the network."""
    wanted = sorted(set(packages))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "karmada-queues"
    name = "+".join(re.sub(r"[^\w.-]", "_", package) for package in wanted)
    prefix = cache / name
    done = prefix / ".done"
    try:
        if not done.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with (cache / f"{name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not done.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                    asyncio.run(_download(wanted, prefix, cache / "downloads"))
                    done.touch()
    except Exception as error:  # rattler's errors share no base class.
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"Could not get {', '.join(wanted)} from {CHANNEL}: {cause}") from error
    return prefix / "bin"


async def _download(packages: list[str], prefix: Path, downloads: Path) -> None:
    _say(f"Looking up {', '.join(packages)} on {CHANNEL} (first run only)...")
    gateway = Gateway(cache_dir=downloads / "index", show_progress=True)
    records = await solve([CHANNEL], packages, gateway=gateway, virtual_packages=VirtualPackage.detect())
    megabytes = sum(record.size or 0 for record in records) / 1e6
    _say(f"Installing {len(records)} packages ({megabytes:.0f} MB) into {prefix}...")
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=True)


def _say(line: str) -> None:
    """rattler draws its bars on a terminal only, so a log needs lines of ours."""
    print(line, file=sys.stderr, flush=True)
