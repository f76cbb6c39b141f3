"""Load a module's definitions as far as a code server does."""

import os
import sys
from importlib import import_module

import_module(sys.argv[1]).defs.get_repository_def().load_all_definitions()
os._exit(0)  # a server would not stop to free them
