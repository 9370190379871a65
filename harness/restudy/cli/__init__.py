"""The command line: options, gates and exit statuses around the Python API.

It may import any layer. A module that `app` loads imports all but `restudy.errors` and
`restudy.limits` inside its functions, so that `restudy --help` starts without NumPy.
"""
