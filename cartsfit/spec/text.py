"""YAML to nested strings. Typed loaders read 1:30:00 as 5400, no as false and 007 as 7."""

from typing import Any

import yaml

from cartsfit.errors import InputError

MAX_VALUES = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")


class _Loader(yaml.BaseLoader):
    """Refuses what YAML would silently cut off the front of a condition, such as the ! of `!practice`."""

    def fetch_tag(self) -> None:
        raise yaml.MarkedYAMLError(
            problem='YAML does not take a leading ! for text: put quotes around the value, as in "!practice"',
            problem_mark=self.get_mark(),
        )


def parse_yaml(text: str | bytes) -> Any:
    """Strings, lists, dicts and None. Duplicate keys are errors."""
    try:
        root = yaml.compose(text, Loader=_Loader)
        return None if root is None else _Builder().build(root, "")
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error)) from None
    except yaml.YAMLError as error:
        raise InputError(f"not YAML text in UTF-8: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError("nested too deeply, or an alias refers to itself") from None


def _syntax_message(error: yaml.MarkedYAMLError) -> str:
    problem = " ".join(filter(None, [error.context, error.problem]))
    if "'\\t'" in problem:
        problem = "YAML takes spaces, not tabs"
    elif "alias" in problem or "{" in problem or "flow" in problem or "mapping values" in problem:
        problem += " (check the indentation, and put quotes around text that holds * { } [ ] or a colon)"
    elif "escape" in problem:
        problem += " (write paths with / or in single quotes)"
    mark = error.problem_mark
    return f"line {mark.line + 1}, column {mark.column + 1}: {problem}" if mark else problem


class _Builder:
    def __init__(self) -> None:
        self.values = 0

    def build(self, node: yaml.Node, where: str) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(f"over the limit of {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, where)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, where) for item in node.value]
        assert isinstance(node, yaml.ScalarNode)
        return None if node.style is None and node.value in _NULLS else node.value

    def _mapping(self, node: yaml.MappingNode, where: str) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = f"line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{line}: a key must be text (put quotes around braces and brackets)")
            name = f"{where}.{key.value}" if where else key.value
            if key.value in own:
                raise InputError(f"{line}: duplicate key {name!r}")
            built = self.build(value, name)
            if node.flow_style and isinstance(built, str) and built.count("(") > built.count(")"):
                raise InputError(f"{line}: inside braces a comma ends the value: put quotes around {name!r}")
            bases = built if isinstance(built, list) else [built]
            if key.value == "<<" and all(isinstance(base, dict) for base in bases):
                for base in bases:
                    inherited = base | inherited
            else:
                own[key.value] = built
        return inherited | own
