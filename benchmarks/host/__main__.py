"""Runs the functions that the parent names, until it hangs up."""

import os
import sys
import traceback
from importlib import import_module
from multiprocessing.connection import Connection


def serve(parent):
    while True:
        try:
            name, arguments = parent.recv()
        except EOFError:
            os._exit(0)  # An exporter's exit handler would retry a server that has gone.
        module, function = name.split(".")
        try:
            parent.send((getattr(import_module(f"{__package__}.{module}"), function)(*arguments), None))
        except Exception:
            parent.send((None, traceback.format_exc()))


serve(Connection(int(sys.argv[1])))
