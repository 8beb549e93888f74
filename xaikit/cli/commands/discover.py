"""`xaikit discover`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import add_data_options, add_hide_rows_option, add_run_options, progress_bar
from xaikit.cli.outputs import output_folder
from xaikit.core.files import as_csv
from xaikit.core.options import dataset_name
from xaikit.results.jobs import Job, save_job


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
    add_hide_rows_option(parser)
    add_run_options(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    folder = output_folder(options, "discover", dataset_name(options.dataset))
    with progress_bar() as progress:
        from xaikit.data.sources import load_dataset
        from xaikit.pipeline.discovery import discover_table
        from xaikit.plugins.registry import Registry
        from xaikit.whitebox import exceptions

        chosen = {
            name: getattr(options, name) for name in ("target", "task", "drop", "keep", "header", "decimal")
        }
        table = load_dataset(options.dataset, Registry.installed(), **chosen)
        passed = {name: getattr(options, name) for name in ("seed", "grammar", "knowledge", "jobs", "effort")}
        model, data = discover_table(table, time_limit=options.time, progress=progress, **passed)
        progress("writing the report", 0.5)
        from xaikit.report.discovery import discovery_notes, render_discovery
        from xaikit.results.privacy import discovery_without_rows

        broken = exceptions(model, table.X, table.y)
        written = data
        if options.hide_rows:
            broken, written = broken.iloc[:0], discovery_without_rows(data)
        broken.insert(0, "row", broken.index, allow_duplicates=True)
        texts = {
            "whitebox.json": model.to_json(),
            "exceptions.csv": as_csv(broken),
        }
        saved, interrupted = folder / "whitebox.json", data["run"]["interrupted"]
        if interrupted and saved.exists():
            outcome = f"Not saved: {saved} is left as it was."
        else:
            page = render_discovery(written, options.command)
            report = save_job(folder, Job("discover", options.command), texts, page, options.force)
            outcome = f"Model:  {saved}\nReport: {report}"
    print(model, "", *discovery_notes(data), "", outcome, sep="\n")
    if interrupted:
        raise KeyboardInterrupt
