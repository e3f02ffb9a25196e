"""Worker processes inherit `sys.path`, so Python imports this as they start. They get a stand-in too."""

from tests.cuda.stand_in import installed

_kept_open = installed()
_kept_open.__enter__()
