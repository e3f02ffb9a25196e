"""Turn a moses.ini into a system folder, which opens at once; or a system folder into Moses's files.

Example: cslm convert system=moses.ini out=system
"""

from dataclasses import dataclass
from pathlib import Path

from cslm.runtime.figures import Figures
from rescoring.cli.config import Common


@dataclass
class Config(Common):
    system: Path
    out: Path


def execute(config: Config) -> Figures:
    from cslm.disk.outputs import output_folder
    from cslm.scorers.loading import load_word_model
    from rescoring.translation.moses.export import write_moses_system
    from rescoring.translation.store import SYSTEM_MANIFEST, open_system, write_system

    to_moses = config.system.is_dir()
    # Moses's files have no manifest that could tell them from a user's own.
    with output_folder(config.out, lambda old: not to_moses and SYSTEM_MANIFEST.lists_all_of(old)) as folder:
        system = open_system(config.system, load_word_model)
        if to_moses:
            write_moses_system(system, folder)
        else:
            write_system(system, folder, {"converted_from": config.system.name})
    return {"entries": {name: len(table) for name, table in system.tables.items()}}
