"""`xaikit report`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import add_hide_rows_option
from xaikit.cli.outputs import add_force_option, check_outputs, refuse_unless_forced
from xaikit.core.errors import XaikitError
from xaikit.core.files import write_text
from xaikit.results.jobs import PAGE, Job, page_path, page_title, stored_job, text_of


def add_parser(commands: Any) -> None:
    summary = "build report.html again from a result.json or a study.json"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("result", type=Path, metavar="RESULT.json", help="the file, or its folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write (default: beside the result)")
    add_hide_rows_option(parser)
    add_force_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from xaikit.core.storage import damaged

    folder = options.out or (options.result if options.result.is_dir() else options.result.parent)
    try:
        job, page = _job_and_page(options.result, folder, options.hide_rows)
    except XaikitError:
        raise
    except Exception as error:  # the page follows from the file alone, so the file is at fault
        raise damaged(options.result, error) from error
    earlier = stored_job(folder, job.kind)
    path = page_path(folder, job.kind) if earlier else folder / PAGE
    check_outputs([path], options)
    # Without a result beside it, a page is known by its title alone.
    title = page_title(text_of(path))
    if title and not (job.repeats(earlier) if earlier else title == page_title(page)):
        refuse_unless_forced(f"{path} is the report of a different job", options)
    write_text(path, page)
    print(f"Report: {path}")
    if options.hide_rows and earlier:
        print("Pass on that file alone: the results stored beside it were not changed.")


def _job_and_page(path: Path, folder: Path, hide_rows: bool) -> tuple[Job, str]:
    from xaikit.report import page, study
    from xaikit.results.result import load
    from xaikit.results.study import FILE_NAME, Study

    if path.name == FILE_NAME or ((path / FILE_NAME).exists() and not (path / "result.json").exists()):
        data = (Study(Study.load(path).data).without_rows() if hide_rows else Study.load(path)).data
        # In another folder, the links to the runs' own reports would lead nowhere.
        runs = [
            run if (folder / (run.get("page") or "")).is_file() else run | {"page": None}
            for run in data["runs"]
        ]
        return Job.of("study", data), study.render(data | {"runs": runs})
    result = load(path)
    data = (result.without_rows() if hide_rows else result).data
    return Job.of("compare", data), page.render(data)
