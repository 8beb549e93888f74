"""`xaikit discover`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import add_data_options, add_run_options, output_folder, progress_bar
from xaikit.core.files import as_csv, write_text


def add_parser(commands: Any) -> None:
    summary = "evolve a readable model of a table: its law, rules or a short weighted sum"
    parser = commands.add_parser("discover", help=summary, description=summary)
    add_data_options(parser)
    parser.add_argument("--grammar", metavar="FILE", help="a BNF file, or default, arithmetic or logical")
    parser.add_argument(
        "--knowledge", type=Path, metavar="FILE", help="known variables, pieces and exclusions"
    )
    parser.add_argument("--time", type=float, metavar="SECONDS", help="stop the search by then")
    parser.add_argument("--effort", type=float, default=1.0, metavar="X", help="times the default budget")
    add_run_options(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    folder = output_folder(options.out, options.dataset)
    with progress_bar() as progress:
        from xaikit.data.sources import load_dataset
        from xaikit.pipeline.discovery import discover_table
        from xaikit.plugins.registry import Registry
        from xaikit.whitebox import exceptions

        chosen = {name: getattr(options, name) for name in ("target", "task", "drop", "keep")}
        table = load_dataset(options.dataset, Registry.installed(), **chosen)
        passed = {name: getattr(options, name) for name in ("seed", "grammar", "knowledge", "jobs", "effort")}
        model, data = discover_table(table, time_limit=options.time, progress=progress, **passed)
        model.save(folder / "whitebox.json")
        progress("writing the report", 0.5)
        from xaikit.report.discovery import discovery_notes, render_discovery

        broken = exceptions(model, table.X, table.y)
        broken.insert(0, "row", broken.index)
        write_text(folder / "exceptions.csv", as_csv(broken))
        write_text(folder / "report.html", render_discovery(data, options.command))
    print(model, "", *discovery_notes(data), "", sep="\n")
    print(f"Model:  {folder / 'whitebox.json'}\nReport: {folder / 'report.html'}")
