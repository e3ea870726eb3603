"""Lists what Mendery declares: commands, routes, file keys, settings and stored names."""

import os
import re
import runpy
from argparse import Action as Argument
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.apps import apps
from django.core.management import get_commands, load_command_class
from django.test import Client
from django.urls import URLPattern, URLResolver, get_resolver
from pydantic import BaseModel

from config import cli
from config.celery import app
from jobs.models import Stage
from jobs.pipelines import schema
from jobs.sdk.codes import CATALOGUE
from jobs.sdk.registry import CONNECTORS, STEPS
from jobs.steps.command import CommandsFile
from repair.alerts.channels import KINDS
from repair.batches.operations import OFFERED

Schema = dict[str, Any]

FROM_DJANGO = ("changepassword", "check", "migrate")  # Their flags are Django's to keep.
DJANGOS_FLAGS = {
    *("-h", "--help", "--version", "-v", "--verbosity", "--settings", "--pythonpath"),
    *("--traceback", "--no-color", "--force-color", "--skip-checks"),
}
STORED_NAMES = {
    "event action": ("Event", "action"),
    "job state": ("Job", "state"),
    "page visibility": ("Page", "visibility"),
    "attempt outcome": ("Attempt", "outcome"),
    "batch state": ("Batch", "state"),
    "import state": ("Upload", "state"),
    "alert kind": ("Alert", "kind"),
}


def command_facts() -> Iterator[str]:
    with (
        patch("sys.argv", ["mendery", "help"]),
        patch.dict(os.environ),
        patch("django.setup"),
        patch("gc.freeze"),
        redirect_stdout(usage := StringIO()),
    ):
        cli.main()
    for name in re.findall(r"^  (\w+)", usage.getvalue(), re.MULTILINE):
        yield f"command {name}"
        if name not in FROM_DJANGO:
            parser = load_command_class(get_commands()[name], name).create_parser("mendery", name)
            yield from _parser_facts(f"command {name}", parser)


def _parser_facts(subject: str, parser: ArgumentParser) -> Iterator[str]:
    yield subject
    for number, argument in enumerate(parser._get_positional_actions(), 1):
        yield from _argument_facts(subject, f"argument {number}", argument)
    for argument in parser._get_optional_actions():
        for flag in set(argument.option_strings) - DJANGOS_FLAGS:
            yield from _argument_facts(subject, flag, argument)
    for group in parser._mutually_exclusive_groups:
        if group.required:
            yield f"{subject} needs one of a group of flags"


def _argument_facts(subject: str, name: str, argument: Argument) -> Iterator[str]:
    if argument.nargs in (0, "?", "*") and argument.option_strings:
        yield f"{subject} takes {name} alone"
    if argument.nargs != 0:
        yield f"{subject} takes {name}" + (" with a value" if argument.option_strings else "")
    if argument.nargs in ("*", "+") or type(argument).__name__ == "_AppendAction":
        yield f"{subject} takes {name} many times"
    if argument.required and argument.nargs != "*":
        yield f"{subject} needs {name}"
    for choice in argument.choices or ():
        if isinstance(argument.choices, dict):
            yield from _parser_facts(f"{subject} {choice}", argument.choices[choice])
        else:
            yield f"{subject} takes {name} = {choice}"


def route_facts(client: Client) -> Iterator[str]:
    """List the console's routes. Each names its methods when it refuses another one."""
    for route in _routes(get_resolver().url_patterns, "/"):
        if route.startswith("/admin/"):
            if re.fullmatch(r"/admin/(\w+/\w+/)?", route):
                yield f"route GET {route}"
        elif not route.startswith("/api/"):
            allowed = client.trace(route.replace("{}", "1")).headers.get("Allow", "GET, POST")
            yield from (f"route {each} {route}" for each in ("GET", "POST") if each in allowed)


def _routes(patterns: list[URLPattern | URLResolver], prefix: str) -> Iterator[str]:
    for entry in patterns:
        route = prefix + re.sub(r"<[^>]+>", "{}", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from _routes(entry.url_patterns, route)
        else:
            yield route


def openapi_facts(document: Schema) -> Iterator[str]:
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (subject := f"api {method.upper()} {path}")
            yield f"{subject} is {operation['operationId']}"
            for place in ("path", "query"):
                given = [each for each in operation["parameters"] if each["in"] == place]
                parameters = {
                    "properties": {each["name"]: each["schema"] for each in given},
                    "required": [each["name"] for each in given if each["required"]],
                }
                if given or place == "query":
                    yield from _input_facts(f"{subject} {place}", parameters, document)
            if method != "get":
                body = _json_schema(operation.get("requestBody", {})) or {"properties": {}}
                yield from _input_facts(f"{subject} body", body, document)
            for status, response in operation["responses"].items():
                # Every operation lists the same errors, so they are pinned once.
                owner = subject if status < "400" else "api error"
                yield f"{owner} answers {status}"
                # The actions on a job all document a job. Their real replies are pinned instead.
                if "/jobs/{job_id}/" not in path:
                    keys = _output_keys("", _json_schema(response), document)
                    yield from (f"{owner} documents {key}" for key in keys)


def _json_schema(message: Schema) -> Schema:
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _alternatives(node: Schema | bool, root: Schema) -> Iterator[Schema]:
    """Yield each shape that a JSON Schema allows, with references followed."""
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        target = root
        for part in node["$ref"].split("/")[1:]:
            target = target[part]
        yield from _alternatives(target, root)
    for option in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
        yield from _alternatives(option, root)
    yield node


def _input_facts(subject: str, node: Schema, root: Schema) -> Iterator[str]:
    for shape in _alternatives(node, root):
        for value in shape.get("enum", [shape["const"]] if "const" in shape else []):
            yield f"{subject} allows {value!r}"
        if "properties" in shape:
            yield subject
        for name, inner in shape.get("properties", {}).items():
            yield f"{subject} takes {name}"
            yield from _input_facts(f"{subject}.{name}", inner, root)
        yield from (f"{subject} needs {name}" for name in shape.get("required", ()))
        if "items" in shape:
            yield from _input_facts(f"{subject}[]", shape["items"], root)
        for inner in (
            shape.get("additionalProperties"),
            *shape.get("patternProperties", {}).values(),
        ):
            yield from _input_facts(f"{subject}.*", inner, root)


def _output_keys(path: str, node: Schema, root: Schema) -> Iterator[str]:
    for shape in _alternatives(node, root):
        for name, inner in shape.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from _output_keys(f"{path}.{name}", inner, root)
        if "items" in shape:
            yield from _output_keys(f"{path}[]", shape["items"], root)


def table_facts() -> Iterator[str]:
    """List the keys of pipeline files and of the commands file, and each batch action's."""
    tables: dict[str, type[BaseModel] | None] = {
        "file": schema.ConfigFile,
        "file pipeline": schema.PipelineDefinition,
        "file site": schema.SiteDefinition,
        "file dependency": schema.DependencyDefinition,
        "file team": schema.TeamDefinition,
        "file rule": schema.RuleDefinition,
        "commands-file": CommandsFile,
        **{f"file channel({kind})": each for kind, each in KINDS.items()},
        **{f"file site({k})": c.options_class for k, c in CONNECTORS.items() if _is_ours(c)},
        **{f"step {name}": s.options_class for name, s in STEPS.items() if _is_ours(s.run)},
        **{f"batch-action {action.name}": action for action in OFFERED},
    }
    for subject, model in tables.items():
        yield subject
        if model:
            document = model.model_json_schema()
            yield from _input_facts(subject, document, document)


def _is_ours(plugin: object) -> bool:
    return getattr(plugin, "__module__", "").startswith("jobs.")


def setting_facts() -> Iterator[str]:
    """List the variables that the settings really read, by loading them once more."""
    environment = type(os.environ)
    with patch.object(
        environment, "__getitem__", autospec=True, side_effect=environment.__getitem__
    ) as read:
        runpy.run_path(str(Path(cli.__file__).with_name("settings.py")))
    names = (call.args[1] for call in read.call_args_list)
    yield from (f"setting {name}" for name in names if name.startswith("MENDERY_"))


def name_facts() -> Iterator[str]:
    yield from (f"failure code {code}" for code in CATALOGUE)
    yield from (f"celery task {name}" for name in app.tasks if not name.startswith("celery."))
    yield f"celery queue {app.conf.task_default_queue}"
    yield from (f"job stage {stage}" for stage in Stage.values)
    for label, (model, field) in STORED_NAMES.items():
        for value, _ in apps.get_model("jobs", model)._meta.get_field(field).choices:
            yield f"{label} {value}"
