/* The catalogue: boards. */
#include "broker/cli/commands.h"
#include "broker/cli/request.h"
#include "broker/cli/table.h"
#include "broker/cli/values.h"

#include <inttypes.h>

static void print_list(const Mcufarm__V1__Response *reply)
{
    struct table table;
    table_begin(&table, "BOARD\tCHIP\tCORE\tFLASH\tRAM\tTITLE");
    for (size_t i = 0; i < reply->list_boards->n_boards; i++) {
        const Mcufarm__V1__BoardSummary *board = reply->list_boards->boards[i];
        fprintf(table.rows, "%s\t%s\t%s\t%s\t%s\t%s\n", board->name, board->chip, board->core,
                size_text(board->flash_bytes).text, size_text(board->ram_bytes).text, board->title);
    }
    table_print(&table);
}

static void print_memories(const Mcufarm__V1__Board *board)
{
    puts("\nMemories:");
    struct table table;
    table_begin(&table, NULL);
    for (size_t i = 0; i < board->n_memories; i++) {
        const Mcufarm__V1__Memory *memory = board->memories[i];
        fprintf(table.rows, "\t%s\t%s\t0x%08" PRIx32 "\t%s", memory->name, memory->kind,
                memory->address, size_text(memory->size_bytes).text);
        if (memory->has_alias_address_case != MCUFARM__V1__MEMORY__HAS_ALIAS_ADDRESS__NOT_SET) {
            fprintf(table.rows, "\talso at 0x%08" PRIx32, memory->alias_address);
        }
        fputc('\n', table.rows);
    }
    table_print(&table);
}

static void print_wired_pins(const Mcufarm__V1__Board *board)
{
    puts("\nWired pins:");
    struct table table;
    table_begin(&table, NULL);
    for (size_t i = 0; i < board->n_pins; i++) {
        const Mcufarm__V1__Pin *pin = board->pins[i];
        if (pin->n_labels == 0) {
            continue;
        }
        fprintf(table.rows, "\t%s\t", pin->name);
        for (size_t j = 0; j < pin->n_labels; j++) {
            fprintf(table.rows, "%s%s", j > 0 ? ", " : "", pin->labels[j]);
        }
        fputc('\n', table.rows);
    }
    table_print(&table);
}

static void print_device(FILE *rows, const Mcufarm__V1__Device *device)
{
    fprintf(rows, "\t%s\t", device->name);
    if (device->has_address_case != MCUFARM__V1__DEVICE__HAS_ADDRESS__NOT_SET) {
        fprintf(rows, "0x%08" PRIx32, device->address);
    } else if (device->has_i2c_address_case != MCUFARM__V1__DEVICE__HAS_I2C_ADDRESS__NOT_SET) {
        fprintf(rows, "I2C 0x%02" PRIx32, device->i2c_address);
    }
    if (!device->modelled) {
        fputs("\tnot modelled\n", rows);
    } else if (device->not_modelled[0] != '\0') {
        fprintf(rows, "\tmodelled, except: %s\n", device->not_modelled);
    } else {
        fputs("\tmodelled\n", rows);
    }
}

static void print_devices(const char *heading, Mcufarm__V1__Device *const *devices, size_t count)
{
    if (count == 0) {
        return;
    }
    printf("\n%s:\n", heading);
    struct table table;
    table_begin(&table, NULL);
    for (size_t i = 0; i < count; i++) {
        print_device(table.rows, devices[i]);
    }
    table_print(&table);
}

static void print_board(const Mcufarm__V1__Response *reply)
{
    const Mcufarm__V1__Board *board = reply->describe_board;
    printf("%s: %s (%s, %s)\n", board->name, board->title, board->chip, board->core);
    print_memories(board);
    print_wired_pins(board);
    print_devices("Devices", board->devices, board->n_devices);
    print_devices("Parts on the board", board->parts, board->n_parts);
}

static bool boards(struct cli *cli)
{
    if (cli->operand_count == 0) {
        Mcufarm__V1__ListBoardsRequest list = MCUFARM__V1__LIST_BOARDS_REQUEST__INIT;
        return request_print(cli, &list.base, print_list);
    }
    Mcufarm__V1__DescribeBoardRequest describe = MCUFARM__V1__DESCRIBE_BOARD_REQUEST__INIT;
    describe.board = cli->operands[0];
    return request_print(cli, &describe.base, print_board);
}

const struct command command_boards = {
    .name = "boards",
    .usage = "[BOARD]",
    .summary = "List the boards, or describe one.",
    .details = "A description has the board's memories, its wired pins, and what is and is not "
               "modelled of each device.\n",
    .example = "  mcufarm boards\n"
               "  mcufarm boards microbit --json\n",
    .options = OPTIONS_CLIENT,
    .max_operands = 1,
    .private_broker = true,
    .run = boards,
};
