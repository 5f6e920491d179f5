"""Tests the program from outside. It runs every NAME_cases.py in this folder.

To run one, set SPARLOOM_PROGRAM and call python3 -m unittest discover test/program -p NAME_cases.py
"""

from pathlib import Path


def load_tests(loader, _tests, _pattern):
    return loader.discover(str(Path(__file__).parent), pattern="*_cases.py")
