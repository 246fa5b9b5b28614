"""The bundle's one program. The name that it is called by decides what it does, so that torch is packed only once."""

import multiprocessing
import sys
from importlib import import_module
from pathlib import Path

PROGRAMS = {"lw": "lw_core.cli.main", "lw-check": "self_check"}

multiprocessing.freeze_support()
sys.exit(import_module(PROGRAMS.get(Path(sys.argv[0]).name, "lw_editor.main")).main())
