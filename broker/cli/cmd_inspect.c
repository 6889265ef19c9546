/* Looking into a session and changing it: session registers and memory. */
#include "broker/cli/commands.h"
#include "broker/cli/report.h"
#include "broker/cli/request.h"
#include "broker/cli/table.h"
#include "broker/cli/values.h"
#include "proto/wire/limits.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_READ_BYTES = 4,
    DUMP_LINE_BYTES = 16,
};

static void print_registers(const Mcufarm__V1__Response *reply)
{
    struct table table;
    table_begin(&table, NULL);
    for (size_t i = 0; i < reply->read_registers->n_registers; i++) {
        const Mcufarm__V1__Register *reg = reply->read_registers->registers[i];
        fprintf(table.rows, "%s\t0x%08" PRIx32 "\n", reg->name, reg->value);
    }
    table_print(&table);
}

static bool read_registers(struct cli *cli, char **names, size_t count)
{
    Mcufarm__V1__ReadRegistersRequest request = MCUFARM__V1__READ_REGISTERS_REQUEST__INIT;
    request.session = cli->operands[0];
    request.names = names;
    request.n_names = count;
    return request_print(cli, &request.base, print_registers);
}

/* Cuts `assignment` short after its name, which `reg` then points to. */
static bool parse_assignment(struct cli *cli, char *assignment, Mcufarm__V1__Register *reg)
{
    char *equals = strchr(assignment, '=');
    if (equals == NULL) {
        return report_usage(cli, "'%s' has no value: read registers or write them, not both",
                            assignment);
    }
    *equals = '\0';
    uint64_t value;
    bool ok = number_parse(cli, assignment, equals + 1, 0, UINT32_MAX, &value);
    mcufarm__v1__register__init(reg);
    reg->name = assignment;
    reg->value = (uint32_t)value;
    return ok;
}

static bool write_registers(struct cli *cli, char **assignments, size_t count)
{
    Mcufarm__V1__Register *registers = calloc(count, sizeof(*registers));
    Mcufarm__V1__WriteRegistersRequest request = MCUFARM__V1__WRITE_REGISTERS_REQUEST__INIT;
    request.session = cli->operands[0];
    request.registers = calloc(count, sizeof(void *));
    request.n_registers = count;
    bool ok = registers != NULL && request.registers != NULL;
    if (!ok) {
        report_no_memory(cli);
    }
    for (size_t i = 0; ok && i < count; i++) {
        request.registers[i] = &registers[i];
        ok = parse_assignment(cli, assignments[i], &registers[i]);
    }
    ok = ok && request_print(cli, &request.base, NULL);
    free(request.registers);
    free(registers);
    return ok;
}

static bool session_registers(struct cli *cli)
{
    char **words = cli->operands + 1;
    size_t count = cli->operand_count - 1;
    for (size_t i = 0; i < count; i++) {
        if (strchr(words[i], '=') != NULL) {
            return write_registers(cli, words, count);
        }
    }
    return read_registers(cli, words, count);
}

const struct command command_session_registers = {
    .group = "session",
    .name = "registers",
    .usage = "ID [NAME... | NAME=VALUE...]",
    .summary = "Read or write the core's registers.",
    .details = "Without names it reads them all. A write changes all that it names, or none.\n",
    .example = "  mcufarm session registers $id pc sp\n"
               "  mcufarm session registers $id r0=42 r1=0x20000000\n",
    .options = OPTIONS_CLIENT,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = session_registers,
};

static void print_dump_line(uint32_t address, const uint8_t *bytes, size_t count)
{
    printf("%08" PRIx32 " ", address);
    for (size_t i = 0; i < count; i++) {
        printf(" %02x", bytes[i]);
    }
    printf("%*s", (int)((DUMP_LINE_BYTES - count) * strlen(" 00") + 2), "");
    for (size_t i = 0; i < count; i++) {
        putchar(isprint(bytes[i]) ? bytes[i] : '.');
    }
    putchar('\n');
}

static void print_dump(uint32_t address, const ProtobufCBinaryData *bytes)
{
    for (size_t at = 0; at < bytes->len; at += DUMP_LINE_BYTES) {
        size_t left = bytes->len - at;
        print_dump_line(address + (uint32_t)at, bytes->data + at,
                        left < DUMP_LINE_BYTES ? left : DUMP_LINE_BYTES);
    }
}

static bool read_memory(struct cli *cli, uint32_t address)
{
    uint64_t size = DEFAULT_READ_BYTES;
    if (cli->operand_count > 2 &&
        !number_parse(cli, "SIZE", cli->operands[2], 1, WIRE_MEMORY_MAX_BYTES, &size)) {
        return false;
    }
    if (cli_has(cli, OPTION_RAW) && cli_has(cli, OPTION_JSON)) {
        return report_usage(cli, "give --raw or --json, not both");
    }
    Mcufarm__V1__ReadMemoryRequest request = MCUFARM__V1__READ_MEMORY_REQUEST__INIT;
    request.session = cli->operands[0];
    request.address = address;
    request.size_bytes = (uint32_t)size;
    Mcufarm__V1__Response *reply = request_reply(cli, &request.base, NULL, NULL);
    if (reply != NULL && cli_has(cli, OPTION_RAW)) {
        fwrite(reply->read_memory->data.data, 1, reply->read_memory->data.len, stdout);
    } else if (reply != NULL && !cli_has(cli, OPTION_JSON)) {
        print_dump(address, &reply->read_memory->data);
    }
    return reply_print(cli, reply, NULL);
}

/* `bytes` has room for one byte for every two characters. Spaces may stand between the pairs. */
static bool parse_hex(const char *text, ProtobufCBinaryData *bytes)
{
    for (text += strspn(text, " "); *text != '\0'; text += strspn(text, " ")) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1])) {
            return false;
        }
        const char pair[] = {text[0], text[1], '\0'};
        bytes->data[bytes->len++] = (uint8_t)strtoul(pair, NULL, 16);
        text += 2;
    }
    return bytes->len > 0;
}

static bool write_memory(struct cli *cli, uint32_t address, const char *hex)
{
    if (cli->operand_count > 2 || cli_has(cli, OPTION_RAW)) {
        return report_usage(cli, "--write goes without SIZE and --raw");
    }
    Mcufarm__V1__WriteMemoryRequest request = MCUFARM__V1__WRITE_MEMORY_REQUEST__INIT;
    request.session = cli->operands[0];
    request.address = address;
    request.data.data = malloc(strlen(hex) / 2 + 1);
    if (request.data.data == NULL) {
        return report_no_memory(cli);
    }
    bool ok = parse_hex(hex, &request.data)
                  ? request_print(cli, &request.base, NULL)
                  : report_usage(cli, "--write needs pairs of hexadecimal digits, not '%s'", hex);
    free(request.data.data);
    return ok;
}

static bool session_memory(struct cli *cli)
{
    uint64_t address;
    if (!number_parse(cli, "ADDRESS", cli->operands[1], 0, UINT32_MAX, &address)) {
        return false;
    }
    const char *hex = cli_option(cli, OPTION_WRITE);
    return hex != NULL ? write_memory(cli, (uint32_t)address, hex)
                       : read_memory(cli, (uint32_t)address);
}

const struct command command_session_memory = {
    .group = "session",
    .name = "memory",
    .usage = "ID ADDRESS [SIZE]",
    .summary = "Read or write memory and peripheral registers.",
    .details = "SIZE is 4 bytes by default. Reading has no side effects. Writing changes RAM and "
               "flash alike, and is an ordinary write to a peripheral.\n",
    .example = "  mcufarm session memory $id 0x20000000 64\n"
               "  mcufarm session memory $id 0x20000000 --write '2a 00 00 00'\n",
    .options = OPTIONS_CLIENT | OPTION(RAW) | OPTION(WRITE),
    .min_operands = 2,
    .max_operands = 3,
    .run = session_memory,
};
