import re
import subprocess

from queues.sandbox import programs
from tests.cluster import ROOT
from tests.e2e.stack import clean_environment

CHART = ROOT / "deploy/helm/karmada-queues"


def tool(package, program, *words, check=True, **environment):
    done = subprocess.run(
        [programs.obtain(package) / program, *words],
        env=clean_environment(**environment),
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def settings_in(*folders, pattern="*.py"):
    texts = (path.read_text() for folder in folders for path in (ROOT / folder).rglob(pattern))
    # KQ_SUPERVISED is between `serve` and its children.
    return {name for text in texts for name in re.findall(r"\bKQ_[A-Z_]*[A-Z]\b", text)} - {"KQ_SUPERVISED"}
