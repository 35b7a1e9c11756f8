"""The benchmark: `python -m benchmarks`. docs/performance.md gives the method. It needs Linux."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import measures
from benchmarks.federation import Federations, Size
from benchmarks.product import Product
from benchmarks.report import Results
from tests.e2e.stack import Stack
from tests.servers import Postgres, Valkey


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each measurement (default: %(default)s)")
    parser.add_argument("--database", choices=["SQLite", "PostgreSQL"], help="only this one")
    parser.add_argument(
        "--shrink", type=int, default=1, help="divide the numbers of queues by this, to try it out"
    )
    parser.add_argument(
        "--keep", type=Path, help="keep the filled API servers in this folder, for the next time"
    )
    arguments = parser.parse_args()
    databases = [arguments.database] if arguments.database else ["SQLite", "PostgreSQL"]
    queues = max(1000 // arguments.shrink, 1)
    few = Size(max(30 // arguments.shrink, 1), 100)
    sizes = {"small": Size(queues, 6), "middle": Size(queues, 21), "large": Size(queues, 51)}

    results = Results()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="karmada-queues-benchmark-")))
        federations = Federations((arguments.keep or folder).absolute())
        products = [_product(stack, name, folder / name, federations.kubeconfig) for name in databases]
        # The runs are interleaved, so that a machine that slows down slows all sides of a ratio.
        for _ in range(arguments.runs):
            results.add("floor", "drain", measures.small_floor(federations, products[0], few))
            for product in products:
                results.add(product.name, "drain", measures.small_drain(federations, product, few))
            for product in products:
                results.add(product.name, "small", measures.at_size(federations, product, sizes["small"]))
        for product in products:
            results.add(product.name, "middle", measures.at_size(federations, product, sizes["middle"]))
        for run in range(arguments.runs):
            for product in products:
                figures = measures.at_size(federations, product, sizes["large"], drains=True, rest=run == 0)
                results.add(product.name, "large", figures)
            # The large runs are long, so show the table so far.
            print(
                f"\nAfter {run + 1} of {arguments.runs} runs at the largest size:\n\n{results.table(databases)}\n",
                flush=True,
            )

    for database in databases:
        print(
            f"\n{results.growth(database, {stage: size.queues * (size.each - 1) for stage, size in sizes.items()})}"
        )
    if arguments.shrink != 1:
        print(f"\nEvery count in the table was divided by {arguments.shrink}.")


def _product(stack: ExitStack, name: str, folder: Path, kubeconfig: Path) -> Product:
    settings = {}
    if name == "PostgreSQL":
        settings["KQ_DATABASE_URL"] = stack.enter_context(Postgres(folder)).url
        settings["KQ_BROKER_URL"] = stack.enter_context(Valkey(folder)).url
    return Product(name, stack.enter_context(Stack(folder, kubeconfig, **settings)))


if __name__ == "__main__":
    main()
