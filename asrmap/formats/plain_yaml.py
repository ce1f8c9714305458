"""YAML as plain data. Python objects are read as nothing, and merge keys, which can multiply a file, are refused."""

from pathlib import Path
from typing import Any

import yaml

from asrmap.errors import InputError


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        pass


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", lambda *_: None)


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """The mapping that the text holds; empty if it holds something else."""
    try:
        content = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(path, "is cut off or is not YAML; copy it again", mark and mark.line + 1) from None
    return content if isinstance(content, dict) else {}
