"""YAML parsing, template expansion and validation, with errors that name a line of the spec.

It may import the rest of `restudy.spec` except the loader, and the layers below it.
"""
