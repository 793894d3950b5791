"""YAML, in the same shapes as JSON."""

import yaml

from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.json_records import document_table, unique_keys, whole_text
from ufo_jax.files.lines import Lines
from ufo_jax.files.table import TOO_DEEP, Origin, Table


class _Loader(yaml.BaseLoader):
    """Leaves "no" and "007" as text, and refuses a repeated key, which would lose its rows."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        return unique_keys([(str(key), value) for key, value in self.construct_pairs(node, deep)])


def read_yaml(lines: Lines, origin: Origin, is_name: IsColumnName) -> Table:
    text = whole_text(lines, origin)
    try:
        # An alias can make a small file stand for a huge one.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise ValueError("it holds an alias (*name); write it out, or quote the text")
        values = list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise origin.error(f"not valid YAML ({error.problem}); mend it there", place) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise origin.error(TOO_DEEP if isinstance(error, RecursionError) else str(error)) from None
    if not values:
        raise origin.error("the file is empty; give one with at least one row")
    return document_table(values, origin, is_name)
