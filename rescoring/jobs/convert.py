"""Between Moses's files and a system folder."""

from pathlib import Path

from cslm.disk.outputs import output_folder
from cslm.jobs.job import job
from cslm.options import LoadOptions
from cslm.runtime.figures import Result
from rescoring.jobs.options.translation import ConvertOptions
from rescoring.translation.moses.export import write_moses_system
from rescoring.translation.store import may_replace_system, open_system, write_system


class ConvertResult(Result):
    entries: dict[str, int]  # of each phrase table


@job(ConvertOptions)
def convert(options: ConvertOptions) -> ConvertResult:
    """Turn a moses.ini into a system folder, which opens at once; or a system folder into Moses's files."""
    path = Path(options.system)
    to_moses = path.is_dir()
    # Moses's files have no manifest that could tell them from a user's own.
    with output_folder(options.out, lambda old: not to_moses and may_replace_system(old)) as folder:
        system = open_system(path, LoadOptions())
        if to_moses:
            write_moses_system(system, folder)
        else:
            write_system(system, folder, {"converted_from": path.name})
    return ConvertResult({"entries": {name: len(table) for name, table in system.tables.items()}})
