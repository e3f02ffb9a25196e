import sys

from rescoring.cli.main import main

sys.exit(main())
