import sys

from rescoring.commands.main import main

sys.exit(main())
