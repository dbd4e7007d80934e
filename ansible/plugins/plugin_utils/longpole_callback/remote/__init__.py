"""The controller's side of `run --remote`. `wrapper` is the way in.

docs/internals/remote.md describes the whole.
"""
