"""A Python caller's options get the checks that the command line's parser gives."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from asrmap.errors import UsageError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NUMBERS: dict[object, tuple[type, str]] = {int: (Integral, "a whole number"), float: (Real, "a number")}


def checked(command: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse an option that is not among its choices, or is no number or truth value where one belongs."""

    @wraps(command)
    def call(*inputs: Arguments.args, **options: Arguments.kwargs) -> Result:
        for name in options.keys() & command.__annotations__.keys():
            options[name] = _valid(name, options[name], command.__annotations__[name])
        return command(*inputs, **options)

    return call


def _valid(name: str, value: object, annotation: Any) -> object:
    kind, *others = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if value is None and NoneType in others:
        return None
    if get_origin(kind) is Literal:
        if str(value) not in get_args(kind):
            raise UsageError(f"{name}={value!r}: choose one of {', '.join(map(repr, get_args(kind)))}")
        return str(value)  # so that criterion=2 is "2"
    if kind in _NUMBERS and not isinstance(value, _NUMBERS[kind][0]):
        raise UsageError(f"{name}={value!r}: give {_NUMBERS[kind][1]}")
    if kind is bool and value not in (True, False):
        raise UsageError(f"{name}={value!r}: give True or False")
    return value
