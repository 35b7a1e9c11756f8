"""The benchmark: `python -m benchmarks`. docs/performance.md gives the method. It needs Linux."""

import argparse
import signal
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import yaml

from benchmarks import report, stages
from benchmarks.federation import Federations, Size
from benchmarks.gating import BINDINGS_CRD
from benchmarks.product import DATABASES, started
from benchmarks.report import Run
from queues.karmada.client import Json


def main() -> None:
    arguments = _arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    databases = [arguments.database] if arguments.database else DATABASES
    queues = max(1000 // arguments.shrink, 1)
    few = Size(max(30 // arguments.shrink, 1), 200)
    small, middle, large = Size(queues, 6), Size(queues, 21), Size(queues, 51)
    runs: dict[str, list[Run]] = defaultdict(list)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="karmada-queues-benchmark-")))
        federations = Federations((arguments.keep or folder).absolute())
        for number in range(1, arguments.runs + 1):
            for name in databases:
                run = Run(f"Run {number} of {arguments.runs}, {name}")
                with started(name, folder, federations) as product:
                    run.add("gate", stages.gate(federations, product, few))
                    if arguments.crd:
                        run.add("checked", stages.gate(federations, product, few, arguments.crd))
                    run.add("few", stages.few(federations, product, few))
                if number == 1:
                    with started(name, folder, federations) as product:
                        run.add("middle", stages.filled(federations, product, middle))
                with (
                    started(name, folder, federations) as lesser,
                    started(name, folder, federations) as product,
                ):
                    run.add("small", stages.filled(federations, lesser, small, forecast=True))
                    run.add("large", stages.largest(federations, product, large, lesser, rest=number == 1))
                runs[name].append(run)
                print(f"\nSo far:\n\n{report.table(runs)}\n", flush=True)

    print(report.pages(runs), end="\n\n")
    print(report.growth(runs, {"small": small, "middle": middle, "large": large}))
    if arguments.shrink != 1:
        print(f"\nEvery count that the first table names was divided by {arguments.shrink}.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--runs", type=_positive, default=3, help="of each ratio (default: %(default)s)")
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    parser.add_argument(
        "--shrink", type=_positive, default=1, help="divide the numbers of queues by this, to try it out"
    )
    parser.add_argument(
        "--keep", type=Path, help="keep the filled API servers in this folder, for the next time"
    )
    parser.add_argument(
        "--crd", type=_crd, help="Karmada's work.karmada.io_resourcebindings.yaml: time the gate with it too"
    )
    return parser.parse_args()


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
