"""Installing the product apart from the checkout, with the dependencies that the tests already have."""

import subprocess
import sys
import sysconfig
from pathlib import Path


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *words], check=True)


def install(source, home):
    """Install `source` into a new virtual environment at `home`, and return the path of its command."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    pip("--python", home / "bin/python", "install", "--no-deps", source)
    # A plain path is not searched for further .pth files, so the editable checkout stays out of sight.
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin/karmada-queues"
