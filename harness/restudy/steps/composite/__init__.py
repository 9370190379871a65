"""Steps that split the rows or contain other steps, each with its execution and its repair.

They reach the engine only through `NestedExecutor`, and may import `restudy.core`,
`restudy.stats` and the rest of `restudy.steps`.
"""
