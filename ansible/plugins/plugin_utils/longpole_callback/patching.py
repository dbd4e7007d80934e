"""Wraps the methods of Ansible for which it has no callback."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any


def _with_subclasses(base: type) -> list[type]:
    return [base, *(each for below in base.__subclasses__() for each in _with_subclasses(below))]


def observe(base: type, method: str, see: Callable[[tuple[Any, ...], Any], None]) -> None:
    """Shows `see` the arguments and the result of each call. The call itself is as it was.

    This is cheap enough for a hot method, but `see` must not raise.
    """
    def wrap(original: Any) -> Any:
        @functools.wraps(original)
        def observed(*arguments: Any, **options: Any) -> Any:
            result = original(*arguments, **options)
            see(arguments, result)
            return result
        return observed

    for owner in _with_subclasses(base):
        if method in vars(owner):
            setattr(owner, method, wrap(vars(owner)[method]))


class Call:
    """The arguments may be replaced before it is made, and the result afterwards."""

    def __init__(self, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.arguments = arguments
        self.options = options
        self.result: Any = None
        self.error: BaseException | None = None


def intercept(owner: Any, method: str, around: Callable[[Call], Iterator[None]]) -> None:
    """Runs the generator `around` up to its `yield` before each call, and the rest after it.

    The owner is an object, a class or a module. Whatever `around` raises is dropped, so the call is
    always made, and once. The latest interceptor of a method is the outermost.
    """
    original = getattr(owner, method)

    @functools.wraps(original)
    def intercepted(*arguments: Any, **options: Any) -> Any:
        call = Call(arguments, options)
        steps = around(call)
        with contextlib.suppress(Exception):
            next(steps)
        try:
            call.result = original(*call.arguments, **call.options)
        except BaseException as error:
            call.error = error
            raise
        finally:
            with contextlib.suppress(Exception):
                next(steps)
        return call.result

    setattr(owner, method, intercepted)
