"""One module per command. A command function's docstring is its help text.

At the top level they may import only `restudy.cli.options`, `restudy.cli.failures`,
`restudy.errors` and `restudy.limits`; each function imports the rest when it runs.
"""
