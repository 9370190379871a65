"""The spec template that `restudy new` derives from the data.

It may import any layer, and only the `new` command imports it.
"""
