"""The steps of a protocol: their interface, and one directory per role with one family per file.

The modules beside `base` contain what several roles share. The package may import `restudy.core`
and the layers below it.
"""
