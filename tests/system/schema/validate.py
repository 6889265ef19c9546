"""Holds the JSON Schemas that test_schema.c gives it against the reader's verdicts, or against
every verb of the server that MCUFARM_URL names."""

import base64
import importlib
import json
import pathlib
import select
import subprocess
import sys
from typing import Any, Iterator

# By name, as the package's types are not in every distribution.
jsonschema = importlib.import_module("jsonschema")

# What the tool schemas of every provider of models may have.
TOOL_KEYWORDS = {"type", "description", "properties", "required", "items", "additionalProperties"}


def validator(schema: Any) -> Any:
    if hasattr(jsonschema, "Draft202012Validator"):
        return jsonschema.Draft202012Validator(schema)
    # Ubuntu 22.04 has only the earlier draft, in which one of the keywords has another name.
    draft = jsonschema.Draft7Validator
    renamed = {"dependentSchemas": draft.VALIDATORS["dependencies"]}
    return jsonschema.validators.extend(draft, renamed)(schema)


def subschemas(schema: Any) -> Iterator[Any]:
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get("items"), schema.get("additionalProperties")]
        for each in [*inner, *schema.get("properties", {}).values()]:
            yield from subschemas(each)


def close(schema: Any) -> None:
    """Makes a reply's schema refuse the fields that it does not know."""
    for each in subschemas(schema):
        if "properties" in each:
            each["additionalProperties"] = False


def check_reader(messages: dict[str, Any]) -> None:
    for name, note in messages.items():
        judge = validator(note["schema"])
        for value, accepted in note["cases"]:
            if judge.is_valid(value) != accepted:
                sys.exit(f"{name}: only the {'reader' if accepted else 'schema'} accepts {value}")


def objects_in(text: str) -> Iterator[Any]:
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


class Server:
    """Calls verbs through `mcufarm call`, and validates all that goes either way."""

    def __init__(self, mcufarm: str, openapi: Any, tools: dict[str, Any]) -> None:
        self.mcufarm = mcufarm
        self.openapi = openapi
        self.tools = tools
        self.uncalled = {route.removeprefix("/v1/") for route in openapi["paths"]}
        assert self.uncalled == set(tools)
        for schema in openapi["components"]["schemas"].values():
            close(schema)
        for request, reply in tools.values():
            close(reply)
            for each in subschemas(request):
                assert set(each) <= TOOL_KEYWORDS and isinstance(each["type"], str), each

    def validate(self, schema: Any, value: Any) -> None:
        validator({"allOf": [schema], "components": self.openapi["components"]}).validate(value)

    def validate_body(self, body: Any, value: Any) -> None:
        self.validate(body["content"]["application/json"]["schema"], value)

    def operation(self, verb: str) -> Any:
        return self.openapi["paths"][f"/v1/{verb}"]["post"]

    def start(self, verb: str, request: Any) -> "subprocess.Popen[str]":
        self.validate_body(self.operation(verb)["requestBody"], request)
        self.validate(self.tools[verb][0], request)
        process = subprocess.Popen([self.mcufarm, "call", verb, "-", "--json"], encoding="utf-8",
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin is not None
        with process.stdin:
            json.dump(request, process.stdin)
        return process

    def finish(self, verb: str, process: "subprocess.Popen[str]", refusal: str = "") -> Any:
        assert process.stdout is not None
        with process:
            *events, reply = objects_in(process.stdout.read())
        for event in events:
            self.validate({"$ref": "#/components/schemas/Event"}, event)
        assert reply.get("error", {}).get("code", "") == refusal, (verb, reply)
        if refusal:
            self.validate_body(self.openapi["components"]["responses"]["Error"], reply)
        else:
            self.validate_body(self.operation(verb)["responses"]["200"], reply)
            self.validate(self.tools[verb][1], reply)
            self.uncalled.discard(verb)
        return reply

    def call(self, verb: str, **request: Any) -> Any:
        return self.finish(verb, self.start(verb, request))


def use_machine(server: Server, session: str) -> None:
    def call(verb: str, **request: Any) -> Any:
        return server.call(verb, session=session, **request)

    call("send_input", input={"text": "add 40\n"})
    call("stimulate", stimuli=[{"pin": {"name": "PA1", "volts": 1.65}},
                               {"delay_ns": 10**12, "input": {"data": "aGk="}}])
    result = call("run", duration_ns=20000000, watchpoints=[{"name": "total", "kind": "change"}],
                  stream_console=True, trace={}, waveform={"pins": ["PA2"]}, gather_coverage=True,
                  read_pins=["PA1"], read_parts=["24c02"], read_variables=["total", "ring"],
                  read_peripherals=["USART2"], read_stacks=True, tell_console_offset=True)
    assert result["stop"]["watchpoint"]["new_value"] == "40", result["stop"]
    for verb in ("get_session", "read_registers", "read_pins", "read_uart", "read_console",
                 "read_parts", "list_variables", "read_peripherals", "backtrace", "disassemble",
                 "read_stacks", "read_coverage", "read_trace", "cancel", "pause", "resume"):
        call(verb)
    call("write_registers", registers=[{"name": "r0", "value": 0xffffffff}])
    call("write_memory", address=0x20001000, data="aGk=")
    call("read_memory", address=0x20001000, size_bytes=2)
    call("read_part_memory", part="24c02", size_bytes=4)
    call("write_variables", variables=[{"name": "total", "value": "3"}])
    call("read_variables", names=["total"])
    call("extend", lifetime_ms=7200000)
    call("reset", power_cycle=True)


def use_snapshots(server: Server, session: str) -> None:
    snapshot = server.call("snapshot", session=session)["id"]
    server.call("list_snapshots")
    server.call("restore", session=session, snapshot=snapshot)
    server.call("fork", session=session, count=2)
    file = server.call("export_snapshot", snapshot=snapshot)["data"]
    server.call("import_snapshot", data=file, temporary=True)
    server.call("delete_snapshot", snapshot=snapshot)


def close_while_following(server: Server, session: str) -> None:
    follower = server.start("follow_console", {"session": session})
    assert follower.stdout is not None
    # Its first event says that it has begun.
    select.select([follower.stdout], [], [])
    server.call("close_session", session=session)
    server.finish("follow_console", follower)


def check_server(schemas: Any, mcufarm: str, firmware: str) -> None:
    validator({}).check_schema({"properties": schemas["openapi"]["components"]["schemas"]})
    server = Server(mcufarm, schemas["openapi"], schemas["tools"])
    server.call("describe_board", board="microbit")
    data = base64.b64encode(pathlib.Path(firmware).read_bytes()).decode()
    image = server.call("put_image", data=data)["id"]
    session = server.call("create_session", board="stm32f4_discovery", images=[image],
                          labels={"job": "1"}, parts=[{"type": "24c02"}], lifetime_ms=3600000)["id"]
    use_machine(server, session)
    use_snapshots(server, session)
    target = {"fail_at": ["add"]}
    line = base64.b64encode(b"add 1\n").decode()
    assert "failure" in server.call("try_input", session=session, target=target, data=line)
    assert server.call("fuzz", start={"board": "stm32f4_discovery", "images": [image]},
                       target=target, inputs=[line], max_executions=1)["failures"]
    assert server.call("attempts", start={"board": "stm32f4_discovery", "images": [image]},
                       run={"duration_ns": 1000}, sweeps=[{"seed": {}, "count": 2}])["outcomes"]
    server.call("reflash", session=session, images=[image])
    token = server.call("create_token", tenant="alice")["token"]
    for verb in ("list_boards", "list_part_types", "list_images", "list_sessions", "list_tokens",
                 "authenticate", "usage", "health", "metrics"):
        server.call(verb)
    server.call("revoke_token", token=token)
    close_while_following(server, session)
    server.call("delete_image", image=image)
    server.finish("run", server.start("run", {"session": session}), refusal="not-found")
    if server.uncalled:
        sys.exit(f"{__file__} must call these verbs too: {', '.join(sorted(server.uncalled))}")


def main() -> None:
    check, path, mcufarm, firmware = sys.argv[1:]
    given = json.loads(pathlib.Path(path).read_text(encoding="utf-8"))
    if check == "reader":
        check_reader(given)
    else:
        check_server(given, mcufarm, firmware)


if __name__ == "__main__":
    main()
