"""The executor, and the handlers that apply each kind of step to the state.

It may import `restudy.engine.state` and `restudy.engine.dataset`.
"""
