#!/usr/bin/env python3
"""Put this in place of DataX's bin/datax.py, for scripts that run `python datax.py ...`.

It needs dray on the PATH, and works under Python 2 and 3.
"""
import os
import sys

os.execvp("dray", ["dray", "--datax"] + sys.argv[1:])
