"""`name:key=value,key=value`: a registered name with options, checked against its factory's signature."""

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ForwardRef

from zoo.errors import ZooError, require, unknown
from zoo.registry import Entry, lookup

# Constructor arguments that the classifier supplies from the data, so they are not options of a spec.
_SUPPLIED_BY_KIND: dict[str, dict[str, int | None]] = {
    "hrrp": {"channels": 1, "length": 512, "num_classes": None},
    "pc": {"num_points": 256, "num_classes": None},
    "fuse": {"dim": 64, "num_classes": None},
    "temporal": {"dim": 64},
    "aspect": {"dim": 64},
    "loss": {"num_classes": None, "dim": None, "counts": None, "smoothing": None},
    "split": {"dataset": None},
}
# Options that every name of a kind has, with their defaults. A factory is given one only if it names it.
_COMMON_BY_KIND: dict[str, dict[str, Any]] = {"temporal": {"frames": 6}, "aspect": {"error": 0.0}}


@dataclass(frozen=True)
class Spec:
    """An entry and the options that differ from its defaults. `typed` is how they were written."""

    entry: Entry
    options: dict[str, Any]
    typed: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return format_spec(self.entry.name, self.options | self.typed)

    def option(self, key: str) -> Any:
        return (option_defaults(self.entry) | self.options)[key]

    def build(self, **supplied: Any) -> Any:
        """Call the factory with the options, and with those of `supplied` that it names."""
        factory = self.entry.load()
        parameters = _parameters(factory)
        # A lone component gets the usual sizes where its constructor has no default of its own.
        usual = {
            key: value
            for key, value in _SUPPLIED_BY_KIND.get(self.entry.kind, {}).items()
            if value and key in parameters and parameters[key].default is inspect.Parameter.empty
        }
        arguments = usual | {key: supplied[key] for key in supplied if key in parameters} | self.options
        for key in _COMMON_BY_KIND.get(self.entry.kind, {}):
            arguments.pop(key, None)
            arguments |= {key: self.option(key)} if key in parameters else {}
        try:
            signature_of(factory).bind(**arguments)
        except TypeError as error:
            raise ZooError(f"The {self.entry} is {error}. Set it as {self.entry.name}:key=value.") from None
        try:
            return factory(**arguments)
        except ZooError as error:
            raise ZooError(f"The {self.entry}: {error}") from None


def resolve(kind: str, text: str, /, **options: Any) -> Spec:
    """Look `text` up and check its options. Keyword `options` override those in the text."""
    require(isinstance(text, str), f"Give the {kind} as a registered name, not as {type(text).__name__}.")
    name, typed = parse_spec(text)
    entry = lookup(kind, name)
    if not typed and not options:
        return Spec(entry, {})
    factory = entry.load()
    parameters = _options_and_supplied(entry)
    settable = option_defaults(entry)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature_of(factory).parameters.values())
    changed = {}
    for key, raw in (typed | options).items():
        if key in typed and key in parameters and key not in settable:
            raise ZooError(f"'{key}' of the {entry} is set by the classifier and its data, not as an option.")
        if key not in parameters and not takes_any:
            raise unknown(f"{name} option", key, settable)
        value = _convert(raw, parameters.get(key), f"option '{key}' of the {entry}")
        if key not in settable or value != settable[key]:
            changed[key] = value
    return Spec(entry, changed, {key: raw for key, raw in (typed | options).items() if key in changed})


def create(kind: str, spec: str, /, **options: Any) -> Any:
    """Build one component, e.g. `create("pc", "dgcnn", k=16)` or `create("pc", "dgcnn:k=16")`."""
    supplied = {key: options.pop(key) for key in _SUPPLIED_BY_KIND.get(kind, {}) if key in options}
    return resolve(kind, spec, **options).build(**supplied)


def option_defaults(entry: Entry) -> dict[str, Any]:
    """The options that a spec may set, with their defaults."""
    supplied = _SUPPLIED_BY_KIND.get(entry.kind, {})
    return {key: p.default for key, p in _options_and_supplied(entry).items() if key not in supplied}


def resolve_chain(kind: str, text: str) -> list[Spec]:
    """Specs joined by +, as in "db:range=30+align"."""
    require(isinstance(text, str), f"Give the {kind} as a registered name, not as {type(text).__name__}.")
    return [resolve(kind, part) for part in re.split(r"\+(?!\d)", text)]


def parse_spec(text: str) -> tuple[str, dict[str, str]]:
    """Split a spec into its name and its options, still as text."""
    name, _, tail = text.partition(":")
    options: dict[str, str] = {}
    for pair in filter(str.strip, tail.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        require(
            key and equals and value, f"Cannot read '{pair}' in '{text}': write name:key=value,key=value."
        )
        require(key not in options, f"'{key}' is set twice in '{text}'.")
        options[key] = value
    return name.strip(), options


def format_spec(name: str, options: dict[str, Any]) -> str:
    """The inverse of `parse_spec`."""
    pairs = (f"{k}={str(v).lower() if isinstance(v, bool | None) else v}" for k, v in options.items())
    return f"{name}:{','.join(pairs)}" if options else name


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Annotations that name imports made for type checkers only stay unresolved."""
    try:
        return inspect.signature(function, eval_str=True)
    except NameError:
        if sys.version_info < (3, 14):
            return inspect.signature(function)
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)


def _options_and_supplied(entry: Entry) -> dict[str, inspect.Parameter]:
    parameters = _parameters(entry.load())
    for key, default in _COMMON_BY_KIND.get(entry.kind, {}).items():
        if key not in parameters or parameters[key].default is inspect.Parameter.empty:
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters[key] = inspect.Parameter(key, kind, default=default, annotation=type(default))
    return parameters


def _parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {key: p for key, p in signature_of(factory).parameters.items() if p.kind not in variadic}


def _convert(raw: Any, parameter: inspect.Parameter | None, what: str) -> Any:
    """`raw` as the type that the parameter is annotated with or, failing that, as what it looks like."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError
    from pydantic_core import from_json

    def adapter_for(annotation: Any) -> TypeAdapter[Any]:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))

    annotation: Any = parameter.annotation if parameter else inspect.Parameter.empty
    if (
        annotation is inspect.Parameter.empty
        or isinstance(annotation, str | ForwardRef)
        or not adapter_for(annotation).pydantic_complete
    ):
        default = parameter.default if parameter else None
        annotation = {bool: bool, int: int | float, float: float, str: str}.get(type(default), Any)
    if isinstance(raw, str) and annotation is Any:
        try:
            return None if raw.lower() == "none" else from_json(raw.lower())
        except ValueError:
            return raw
    for candidate in [None, raw] if str(raw).lower() == "none" else [raw]:
        try:
            return adapter_for(annotation).validate_python(candidate)
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
    raise ZooError(f"Bad value '{raw}' for the {what}. {reason}.")
