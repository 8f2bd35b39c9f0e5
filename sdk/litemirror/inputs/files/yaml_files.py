"""Reading the YAML files of Ultralytics and Roboflow, which are untrusted."""

from typing import Any

from litemirror.inputs.files.folders import read_file

MAX_YAML_BYTES = 256 << 10
YAML_SUFFIXES = (".yaml", ".yml")


def read_yaml(path: str, as_texts: bool = False) -> Any:
    """``as_texts`` keeps names such as "no" and "007" as they are written."""
    import yaml  # It is slow to import.

    content = read_file(path, MAX_YAML_BYTES)
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(content)):
            raise ValueError("it has aliases, by which a small file can become huge")
        return yaml.load(content, yaml.BaseLoader if as_texts else yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from None
