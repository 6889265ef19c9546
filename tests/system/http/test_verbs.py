"""Routes, statuses, uploads, the OpenAPI document and the manual's examples."""

import base64
import hashlib
import importlib
import json
import os
import pathlib
import re
import subprocess
import unittest
import urllib.parse
from typing import Any

from http_rig import (EXAMPLES, MIB, OBEDIENT, SOURCE, Farm, bearer, read_reply, read_to_end,
                      wait_until)

# By name, as the package's types are not in every distribution.
jsonschema = importlib.import_module("jsonschema")
OPENAPI_SCHEMA = pathlib.Path("/usr/share/openapi-specification/schemas/v3.0/schema.json")


def image_id(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def schema_verbs() -> list[str]:
    text = (SOURCE / "proto/mcufarm.proto").read_text()
    return re.findall(r"^ *\w+ (\w+) = \d+;", text.split("oneof verb {")[1].split("}")[0], re.M)


def mint(farm: Farm, headers: Any = None) -> str:
    url = farm.ask("POST /v1/uploads", b"", headers).json["url"]
    return f"PUT {urllib.parse.urlsplit(str(url)).path}"


class Verbs(unittest.TestCase):
    def test_the_manuals_examples_print_what_it_shows(self) -> None:
        farm = Farm(self)
        blocks = re.findall(r"```console\n(.*?)```", (SOURCE / "docs/http.md").read_text(), re.S)
        steps = [step.split("\n", 1) for step in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]]
        self.assertIn("read_variables", "".join(command for command, _ in steps))
        for name in ("wrong_uart.elf", "right_uart.elf", "stm32f4_discovery.elf"):
            (farm.folder / name).symlink_to(EXAMPLES / name)
        script = "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
        environment = {"PATH": os.environ["PATH"], "FARM": farm.url, "MCUFARM_TOKEN": farm.token}
        printed = subprocess.check_output(["sh", "-ec", script], cwd=farm.folder, env=environment,
                                          encoding="utf-8")
        for (command, shown), output in zip(steps, printed.split("\0")[:-1], strict=True):
            pattern = ".*".join(re.escape(part) for part in shown.strip().split("..."))
            self.assertTrue(re.fullmatch(pattern, output.strip(), re.S), (command, output))

    def test_every_verb_reaches_the_broker_and_needs_a_token(self) -> None:
        farm = Farm(self)
        operator = bearer(farm.make_token("boss", "--operator"))
        verbs = schema_verbs()
        self.assertIn("follow_console", verbs)
        for verb in verbs:
            refusal = farm.ask(f"POST /v1/{verb}", b"", bearer(None)).expect(401, "unauthenticated")
            self.assertEqual(refusal.headers["WWW-Authenticate"], 'Bearer realm="mcufarm"')
            self.assertIn(farm.ask(f"POST /v1/{verb}", b"", operator).status, (200, 400, 404, 422))
        metrics = farm.ask("GET /metrics", b"", operator)
        self.assertIn("text/plain", metrics.headers["Content-Type"])
        self.assertLessEqual(set(verbs), set(re.findall(r'verb="(\w+)"', metrics.body.decode())))

    def test_the_brokers_errors_have_their_statuses(self) -> None:
        farm = Farm(self, "tenants: {slow: {requests_per_second: 1}, none: {images: 0}}")
        wrong = farm.ask("POST /v1/health", b"", bearer(farm.token[:-1]))
        wrong.expect(401, "unauthenticated", "the token is wrong")
        self.assertIn('error="invalid_token"', wrong.headers["WWW-Authenticate"])
        farm.ask("GET /metrics").expect(403, "forbidden", "operator")
        farm.ask("POST /v1/get_session", {"session": "x"}).expect(404, "not-found")
        farm.ask("POST /v1/images").expect(422, "bad-image")
        farm.ask("POST /v1/snapshots", b"junk").expect(422, "bad-snapshot")
        session = farm.session()
        with farm.run_for_ever(session):
            farm.await_state(session, "running")
            farm.ask("POST /v1/reset", {"session": session}).expect(409, "busy")
        full = farm.ask("PUT /v1/images", b"x", bearer(farm.make_token("none")))
        self.assertIsNone(full.expect(429, "limit").headers["Retry-After"])
        slow = bearer(farm.make_token("slow"))
        wait_until(lambda: farm.ask("POST /v1/list_images", b"", slow).headers["Retry-After"])

    def test_mistakes_are_told_the_nearest_name(self) -> None:
        farm = Farm(self)
        farm.ask("POST /v1/creat_session").expect(404, "unknown-verb", "POST /v1/create_session?")
        farm.ask("POST /list_boards").expect(404, "not-found", "POST /v1/list_boards?")
        farm.ask("GET /healtz").expect(404, "not-found", "/healthz?")
        farm.ask("GET /").expect(404, "not-found", "/openapi.json")
        farm.ask("GET /v1/sessions/%zz/console").expect(404, "not-found")
        method = farm.ask("GET /v1/run").expect(405, "invalid-argument", "takes POST, not GET")
        self.assertEqual(method.headers["Allow"], "POST")
        for line, body, words in (
                ("POST /v1/run", b'{"untl": "x"}', '"until"?'),
                ("POST /v1/run", b'{"until": "x",}', "line 1, column"),
                ("POST /v1/run", b"[]", "object"),
                ("POST /v1/run?session=x", b"", "not in the URL"),
                ("PUT /v1/images?nam=x", b"x", '"name"?'),
                ("PUT /v1/images?name=%ff", b"x", "UTF-8"),
                ("PUT /v1/images?name=%0", b"x", "no character"),
                ("PUT /v1/images?data=aGk", b"x", "goes in the body"),
                ("POST /v1/fork", b'{"close_with_connection": true}', "lifetime_ms")):
            farm.ask(line, body).expect(400, "invalid-argument", words)
        farm.ask("POST /v1/run", {"waveform": {}}).expect(406, "invalid-argument", "Accept")
        farm.ask("POST /v1/run", b"x", {"Content-Encoding": "gzip"}).expect(415, "invalid-argument")
        self.assertIn("-T FILE", farm.curl("-F", f"f=@{OBEDIENT}", f"{farm.url}/v1/images"))

    def test_a_file_arrives_whole_however_curl_sends_it(self) -> None:
        farm = Farm(self)
        data = os.urandom(2 * MIB)
        file = farm.folder / "a b.bin"
        file.write_bytes(data)
        for path, *flags in (("/", "-T", str(file)),
                             ("?name=a+b%2Ebin", "--data-binary", f"@{file}"),
                             ("/", "-T", str(file), "-H", "Transfer-Encoding: chunked"),
                             ("/", "-T", str(file), "--http1.0"),
                             ("/", "-T", str(file), "--http2")):
            image = json.loads(farm.curl(*flags, f"{farm.url}/v1/images{path}"))
            self.assertEqual((image["id"], image["name"]), (image_id(data), "a b.bin"))
        self.assertEqual(farm.call("put_image", data=base64.b64encode(data).decode())["id"],
                         image_id(data))

    def test_requests_may_be_pipelined_or_come_a_byte_at_a_time(self) -> None:
        farm = Farm(self)
        body = b'{"board": "microbit"}'
        request = farm.head("POST /v1/describe_board", {"Content-Length": len(body), "X-Empty": ""})
        client = farm.connect()
        for byte in request + body:
            client.sendall(bytes([byte]))
        self.assertEqual(read_reply(client).json["name"], "microbit")
        client.sendall(request + body + farm.head("GET /nothing") + farm.head("HEAD /healthz") +
                       farm.head("POST /v1/health", bearer(None)) +
                       farm.head(f"POST {farm.url}/v1/health", {"Connection": "close"}))
        replies = read_to_end(client)
        self.assertEqual(re.findall(rb"^HTTP/1.1 (\d+)", replies, re.M),
                         [b"200", b"404", b"200", b"401", b"200"])
        self.assertEqual(replies.count(b'"status":"ok"'), 1)

    def test_an_upload_url_is_good_once_and_while_its_token_is(self) -> None:
        farm = Farm(self)
        line = mint(farm)
        farm.ask(line.replace("PUT", "GET"), b"", bearer(None)).expect(405, "invalid-argument")
        farm.ask(line + "0", b"one", bearer(None)).expect(404, "not-found")
        self.assertEqual(farm.ask(line, b"one", bearer(None)).json["id"], image_id(b"one"))
        farm.ask(line, b"two", bearer(None)).expect(404, "not-found", "has been used")
        self.assertEqual(len(farm.call("list_images")["images"]), 1)

        doomed = farm.make_token("bob")
        others = mint(farm, bearer(doomed))
        lines = [mint(farm) for _ in range(65)]
        farm.ask(lines[0], b"x").expect(404, "not-found")
        self.assertEqual(farm.ask(lines[1], b"x").status, 200)
        operator = bearer(farm.make_token("boss", "--operator"))
        self.assertEqual(farm.ask("POST /v1/revoke_token", {"token": doomed}, operator).status, 200)
        farm.ask(others, b"x").expect(401, "unauthenticated")

        farm.reload("server: {http_upload_lifetime: 1ms, http_public_url: HTTPS://A.test:443/f/}")
        wait_until(lambda: farm.ask(mint(farm).replace("/f/", "/"), b"x").status == 404)
        self.assertRegex(farm.call("uploads")["url"], r"^https://a.test/f/v1/uploads/[0-9a-f]{48}$")

    def test_a_temporary_image_outlasts_its_request_for_a_time(self) -> None:
        farm = Farm(self)
        session = farm.session()
        agent = bearer(farm.call("create_token", session=session)["token"])
        image = farm.ask(mint(farm, agent), (EXAMPLES / "right_uart.elf").read_bytes()).json["id"]
        request = {"session": session, "images": [image]}
        self.assertEqual(farm.ask("POST /v1/reflash", request, agent).json["images"], [image])

        def has(data: bytes) -> bool:
            return image_id(data) in [each["id"] for each in farm.call("list_images")["images"]]

        for number in range(33):
            self.assertEqual(farm.ask("PUT /v1/images?temporary", b"%d" % number).status, 200)
        wait_until(lambda: not has(b"0"))
        self.assertTrue(has(b"1"))
        farm.reload("server: {http_upload_lifetime: 1ms}")
        self.assertEqual(farm.ask("PUT /v1/images?temporary=true", b"brief").status, 200)
        wait_until(lambda: not has(b"brief"))

    def test_the_document_is_valid_and_has_every_route(self) -> None:
        farm = Farm(self)
        document = farm.ask("GET /openapi.json", b"", bearer(None)).json
        routes = {f"/v1/{verb}" for verb in schema_verbs()}
        routes |= {"/healthz", "/metrics", "/v1/images", "/v1/sessions/{session}/console"}
        self.assertLessEqual(routes, set(document["paths"]))
        # Debian has the official schema of 3.0 only. The document uses nothing of 3.1 but its
        # Schema objects, which are plain JSON Schema.
        official = json.loads(OPENAPI_SCHEMA.read_text())
        official["properties"]["openapi"] = {"enum": ["3.1.0"]}
        official["definitions"]["Schema"] = {"type": "object", "not": {"required": ["$ref"]}}
        jsonschema.Draft4Validator(official).validate(document)
        schemas = document["components"]["schemas"]
        jsonschema.Draft7Validator.check_schema({"properties": schemas})
        named = re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))
        self.assertLessEqual(set(named), set(schemas))
        names = [each["operationId"] for path in document["paths"].values()
                 for each in path.values()]
        self.assertEqual(len(names), len(set(names)))


if __name__ == "__main__":
    unittest.main()
