"""Names that users' programs depend on. A name in `public_names.txt` may be removed only with an upgrade step.

`python -m tests.test_public_names` appends the names added since the file was written.
"""

import inspect
import tempfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

from argus_live.api import Argus
from argus_live.app.container import Container
from argus_live.app.sample import SampleContainer
from argus_live.core.context import AppContext
from argus_live.core.messages import Answer
from argus_live.enrollment.service import Enrollment
from argus_live.recording.reader import Frame
from argus_live.settings import Settings
from argus_live.tools.registry import TOOLS
from argus_live.web.app import create_app
from memory.models import Event, Object, Source
from tests.reference import iter_commands, iter_settings

SNAPSHOT = Path(__file__).with_name("public_names.txt")
API_TYPES = {"answer": Answer, "event": Event, "frame": Frame, "lesson": Enrollment, "object": Object, "source": Source}


def list_dataclass_fields(hint, ancestors=()):
    if is_dataclass(hint) and hint not in ancestors:
        for field in fields(hint):
            yield field.name
            nested = list_dataclass_fields(get_type_hints(hint)[field.name], (*ancestors, hint))
            yield from (f"{field.name}.{name}" for name in nested)
    for argument in get_args(hint):
        yield from list_dataclass_fields(argument, ancestors)


def list_schema_properties(node, components):
    if isinstance(node, list):
        for item in node:
            yield from list_schema_properties(item, components)
    elif isinstance(node, dict):
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            yield from list_schema_properties(components.get(name), {**components, name: None})
        for name, schema in node.get("properties", {}).items():
            yield name
            yield from (f"{name}.{nested}" for nested in list_schema_properties(schema, components))
        yield from list_schema_properties([value for key, value in node.items() if key != "properties"], components)


def list_http_names(container):
    specification = create_app(container, SampleContainer).openapi()
    components = specification["components"]["schemas"]
    for path, operations in specification["paths"].items():
        for method, operation in operations.items():
            route = f"http {method.upper()} {path}"
            yield route
            yield from (f"{route} ?{parameter['name']}" for parameter in operation.get("parameters", []))
            for part, schema in (("body", operation.get("requestBody")), ("reply", operation["responses"].get("200"))):
                yield from (f"{route} {part} {name}" for name in list_schema_properties(schema, components))


def list_public_names(container):
    for name, command in iter_commands():
        yield f"cli {name}"
        yield from (f"cli {name} {flag}" for option in command.params for flag in option.opts if flag.startswith("-"))
    yield from (f"setting {name}" for name, _ in iter_settings())
    yield from list_http_names(container)
    for name, tool in TOOLS.items():
        yield f"tool {name}"
        yield from (f"tool {name} argument {argument}" for argument in tool.schema["properties"])
        yield from (
            f"tool {name} result {key}" for key in list_dataclass_fields(get_type_hints(tool.function)["return"])
        )
    for name, method in inspect.getmembers(Argus, inspect.isfunction):
        if not name.startswith("_"):
            yield from (f"python Argus.{name} {parameter}" for parameter in inspect.signature(method).parameters)
    for name, record in API_TYPES.items():
        yield from (f"python {name} {field.name}" for field in fields(record))
    columns = """select t.name, c.name from pragma_table_list t join pragma_table_info(t.name) c
        where t.type = 'table' and t.name not like 'sqlite%'"""
    yield from (f"sql {table}.{column}" for table, column in container.app_context.database.fetch_all(columns))


def test_no_public_name_is_removed_or_renamed(container):
    assert set(SNAPSHOT.read_text(encoding="utf-8").splitlines()) - set(list_public_names(container)) == set()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        current = set(list_public_names(Container(AppContext(Settings(data=directory)))))
    names = current | set(SNAPSHOT.read_text(encoding="utf-8").splitlines())
    SNAPSHOT.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
