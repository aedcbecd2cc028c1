"""Validation whose messages name the key at fault and the one that was probably meant."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cartsfit.errors import InputError

_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "keys with values",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "model_type": "keys with values",
    "path_type": "one path",
    "string_type": "one value",
    "tuple_type": "a list",
}


def near_matches(word: str, choices: Iterable[str], most: int = 3) -> list[str]:
    """The choices that `word` resembles or is a part of, the closest first."""
    by_folded = {choice.casefold(): choice for choice in choices if choice}
    folded = word.casefold()
    similar = difflib.get_close_matches(folded, by_folded, n=most)
    containing = sorted((choice for choice in by_folded if len(folded) > 1 and folded in choice), key=len)
    return [by_folded[choice] for choice in dict.fromkeys(similar + containing)][:most]


def suggest(word: str, choices: Iterable[str]) -> str:
    return "".join(f" (did you mean {match!r}?)" for match in near_matches(word, choices, most=1))


def validate[Checked: BaseModel](cls: type[Checked], raw: Any, where: str) -> Checked:
    """Build `cls` from raw strings. `where` is the key that holds them, or "" at the top."""
    try:
        return cls.model_validate(raw)
    except ValidationError as error:
        raise InputError("\n".join(dict.fromkeys(_explain(each, where) for each in error.errors()))) from None


def _explain(error: ErrorDetails, where: str) -> str:
    # Positions in lists and the names of a union's members are not keys that the user wrote.
    steps = [step for step in error["loc"] if isinstance(step, str) and not _is_union_member(step)]
    key = ".".join([where, *steps] if where else steps)
    context = error.get("ctx", {})
    match error["type"]:
        case "unknown_keys":
            return "\n".join(_unknown(key, name, context) for name in context["names"])
        case "missing":
            return f"{key!r} is required"
        case "value_error":
            return f"{key}: {context['error']}" if key else str(context["error"])
        case kind if kind in _EXPECTED:
            problem = f"should be {_EXPECTED[kind]}"
        case _:
            problem = error["msg"].removeprefix("Input ")
    return f"{key or 'the spec'}: {problem}, not {error['input']!r}"


def _is_union_member(step: str) -> bool:
    return step in ("float", "int", "str", "bool") or step.startswith(
        ("literal[", "constrained-", "function-", "tuple[", "list[", "dict[")
    )


def _unknown(parent: str, name: str, context: Mapping[str, Any]) -> str:
    key = f"{parent}.{name}" if parent else name
    homes = [f"{section}.{name}" for section, names in context["nested"].items() if name in names]
    if homes:
        hint = f" (did you mean {homes[0]!r}? Check the indentation)"
    elif ":" in name:
        hint = " (a space must follow the colon)"
    else:
        known = [each for each in context["known"] if parent or each != "path"]  # a spec's own is not typed
        where = "; a model's own settings go under 'options'" if "options" in known else ""
        hint = suggest(name, known) or f" (known: {', '.join(known) or 'none'}{where})"
    return f"unknown key {key!r}{hint}"
