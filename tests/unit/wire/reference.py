"""Prints seeded random messages with the JSON that Google's Python library makes of them.

Usage: reference.py DESCRIPTOR_SET MESSAGE_TYPE SEED COUNT

Each line is a JSON list: the encoded message in base64, its JSON with the schema's names and
every default, and its JSON as the library prints it unasked.
"""

import base64
import importlib
import json
import math
import random
import sys
from typing import Any


def protobuf(module: str) -> Any:
    """Debian has no type hints for these modules."""
    return importlib.import_module("google.protobuf." + module)


FIELD = protobuf("descriptor").FieldDescriptor
INTEGER_RANGES = {
    FIELD.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    FIELD.CPPTYPE_UINT32: (0, 2**32 - 1),
    FIELD.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
    FIELD.CPPTYPE_UINT64: (0, 2**64 - 1),
}
SPECIAL_REALS = [0.0, math.nan, math.inf, -math.inf]


def random_scalar(field: Any) -> Any:
    if field.cpp_type in INTEGER_RANGES:
        low, high = INTEGER_RANGES[field.cpp_type]
        return random.choice([low, high, 0, random.randint(low, high)])
    if field.type == FIELD.TYPE_FLOAT:
        # Few digits, as the two sides may round a float's decimal form differently.
        return random.choice(SPECIAL_REALS + [random.randint(-999, 999) / 8])
    if field.type == FIELD.TYPE_DOUBLE:
        return random.choice(SPECIAL_REALS + [random.uniform(-1e30, 1e30), random.random()])
    if field.type == FIELD.TYPE_BOOL:
        return random.random() < 0.5
    if field.type == FIELD.TYPE_ENUM:
        return random.choice([value.number for value in field.enum_type.values] + [77])
    if field.type == FIELD.TYPE_BYTES:
        return random.randbytes(random.randrange(9))
    return "".join(random.choices('ab "\\\n\x01\u00e9\u20ac\U0001f600', k=random.randrange(6)))


def fill_repeated(values: Any, field: Any) -> None:
    entry = field.message_type
    for _ in range(random.randrange(4)):
        if entry is None:
            values.append(random_scalar(field))
        elif not entry.GetOptions().map_entry:
            fill(values.add())
        elif entry.fields[1].message_type is None:
            values[random_scalar(entry.fields[0])] = random_scalar(entry.fields[1])
        else:
            fill(values[random_scalar(entry.fields[0])])


def fill(message: Any) -> None:
    fields = [field for field in message.DESCRIPTOR.fields if field.containing_oneof is None]
    fields += [random.choice(list(oneof.fields)) for oneof in message.DESCRIPTOR.oneofs]
    for field in fields:
        if random.random() < 0.2:
            continue
        if field.label == FIELD.LABEL_REPEATED:
            fill_repeated(getattr(message, field.name), field)
        elif field.message_type is None:
            setattr(message, field.name, random_scalar(field))
        else:
            getattr(message, field.name).SetInParent()
            fill(getattr(message, field.name))


def main() -> None:
    path, type_name, seed, count = sys.argv[1:]
    with open(path, "rb") as file:
        files = protobuf("descriptor_pb2").FileDescriptorSet.FromString(file.read()).file
    message_type = protobuf("message_factory").GetMessages(files)[type_name]
    to_json = protobuf("json_format").MessageToDict
    random.seed(int(seed))
    for _ in range(int(count)):
        message = message_type()
        fill(message)
        encoded = base64.b64encode(message.SerializeToString()).decode()
        full = to_json(
            message, including_default_value_fields=True, preserving_proto_field_name=True
        )
        print(json.dumps([encoded, full, to_json(message)]))


main()
