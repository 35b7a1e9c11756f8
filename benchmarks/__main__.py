"""The benchmark: `python -m benchmarks`. docs/performance.md gives the method. It needs Linux."""

import argparse
import shutil
import signal
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from benchmarks import kueue, report, stages
from benchmarks.federation import Federations
from benchmarks.gating import BINDINGS_CRD
from benchmarks.product import DATABASES
from benchmarks.report import Run
from queues.karmada.client import Json

NO_KUEUE = f"The Kueue row is skipped: it needs --kueue and --kueue-crds, of Kueue {kueue.VERSION}."


def main() -> None:
    arguments = _arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    wanted = set(arguments.stage or (stages.SHORT if arguments.short else stages.STAGES))
    databases = [arguments.database] if arguments.database else DATABASES[: 1 if arguments.short else None]
    count, sizes = arguments.runs or (1 if arguments.short else 3), stages.Sizes.divided_by(arguments.shrink)
    skipped = "kueue" in wanted and not arguments.kueue
    if skipped:
        wanted.remove("kueue")
        print(NO_KUEUE, flush=True)
    runs: dict[str, list[Run]] = defaultdict(list)

    with tempfile.TemporaryDirectory(prefix="karmada-queues-benchmark-") as folder:
        federations = Federations((arguments.keep or Path(folder)).absolute())
        rival = arguments.kueue and kueue.Kueue(arguments.kueue, arguments.kueue_crds)
        for number in range(1, count + 1):
            for name in databases:
                run = Run(f"Run {number} of {count}, {name}")
                runs[name].append(run)
                chosen = wanted if number == 1 else wanted - stages.FIRST_RUN_ONLY
                stages.Stages(federations, Path(folder), name, sizes, chosen, run).take(arguments.crd, rival)
                print(f"\nSo far:\n\n{report.table(runs)}\n", flush=True)

    if "pages" in wanted:
        print(report.pages(runs), end="\n\n")
    if wanted & {"large", "growth"}:
        print(report.growth(runs, {"small": sizes.small, "middle": sizes.middle, "large": sizes.large}))
    if arguments.shrink != 1:
        print(f"\nEvery count that the first table names was divided by about {arguments.shrink}.")
    if skipped:
        print(NO_KUEUE)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="stages:\n" + "\n".join(f"  {name:12}{words}" for name, words in stages.STAGES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--short", action="store_true", help=f"by default, one run on SQLite of: {' '.join(stages.SHORT)}"
    )
    parser.add_argument(
        "--stage", nargs="+", action="extend", choices=stages.STAGES, metavar="STAGE", help="only these"
    )
    parser.add_argument("--runs", type=_positive, help="of each ratio (default: 3)")
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    parser.add_argument(
        "--shrink", type=_positive, default=1, help="divide the numbers of jobs by this, to try it out"
    )
    parser.add_argument(
        "--keep", type=Path, help="keep the filled API servers in this folder, for the next time"
    )
    parser.add_argument(
        "--crd", type=_crd, help="Karmada's work.karmada.io_resourcebindings.yaml: time the gate with it too"
    )
    parser.add_argument("--kueue", type=_program, metavar="FILE", help=f"a binary of Kueue {kueue.VERSION}")
    parser.add_argument(
        "--kueue-crds", type=_kueue_crds, metavar="FOLDER", help="config/components/crd/bases in its source"
    )
    arguments = parser.parse_args()
    if bool(arguments.kueue) != bool(arguments.kueue_crds):
        parser.error("--kueue and --kueue-crds go together")
    return arguments


def _program(path: str) -> Path:
    if not shutil.which(program := Path(path).absolute()):
        raise argparse.ArgumentTypeError(f"{path} is not a program")
    return program


def _kueue_crds(folder: str) -> list[Path]:
    found = sorted(Path(folder).glob(f"{kueue.GROUP}_*.yaml"))
    if not found:
        raise argparse.ArgumentTypeError(f"{folder} has no files named {kueue.GROUP}_*.yaml")
    return found


def _crd(path: str) -> Json:
    try:
        found: Json = yaml.safe_load(Path(path).read_bytes())
        if found["metadata"]["name"] == BINDINGS_CRD:
            return found
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    except (yaml.YAMLError, TypeError, KeyError):
        pass
    raise argparse.ArgumentTypeError(f"{path} is not the CRD {BINDINGS_CRD}")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


if __name__ == "__main__":
    main()
