#include "broker/cli/fuzz/replay.h"

#include "broker/cli/scenario/escaping.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@="

static bool is_control(char character)
{
    return (unsigned char)character < ' ' || character == '\x7f';
}

/* For a shell, and on one line. */
static void put_word(FILE *out, const char *word)
{
    fputc(' ', out);
    if (word[0] != '\0' && word[strspn(word, PLAIN_CHARACTERS)] == '\0') {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word != '\0'; word++) {
        if (*word == '\'') {
            fputs("'\\''", out);
        } else if (is_control(*word)) {
            fprintf(out, "'$'\\x%02x''", *word);
        } else {
            fputc(*word, out);
        }
    }
    fputc('\'', out);
}

static void put_option(FILE *out, enum option option, const char *value)
{
    fprintf(out, " --%s", option_descriptors[option].name);
    if (option_descriptors[option].value != NULL) {
        put_word(out, value);
    }
}

void replay_print_command(FILE *out, const struct target *target,
                          const Mcufarm__V1__FuzzFailure *failure, const char *path)
{
    const enum option *shared_with_run = OPTIONS(OPTIONS_CREATE, OPTIONS_INPUT, OPTION_INTO,
                                                 OPTION_AFTER_AT, OPTION_CONNECT, OPTION_CA_FILE);
    const struct cli *cli = target->cli;
    fputs("mcufarm run", out);
    for (unsigned i = 0; i < cli->operand_count; i++) {
        put_word(out, cli->operands[i]);
    }
    for (const struct option_use *use = cli->uses; use->value != NULL; use++) {
        if (options_have(shared_with_run, use->option)) {
            put_option(out, use->option, use->value);
        }
    }
    /* With a feed, the stop conditions below do not hold before --after, as in the search. */
    if (!cli_has(cli, OPTION_INTO)) {
        put_option(out, OPTION_INTO, "uart");
    }
    for (size_t i = 0; strcmp(failure->kind, "reached") == 0 && i < target->message.n_fail_at;
         i++) {
        put_option(out, OPTION_BREAK, target->message.fail_at[i]);
    }
    /* Or a handler that resets the chip would hide it. */
    if (strcmp(failure->kind, "fault") == 0) {
        put_option(out, OPTION_STOP_ON_FAULT, "");
    }
    put_option(out, OPTION_INPUT, path);
    fputc('\n', out);
}

void replay_print_text(FILE *out, const struct target *target,
                       const Mcufarm__V1__FuzzFailure *failure, const char *path)
{
    fprintf(out, REPLAY_HEADING "\n%s: %s\nid: %s\ninput: \"%s\" (%zu byte%s)\n\n", failure->kind,
            failure->message, failure->id, failure->input_text, failure->input.len,
            failure->input.len == 1 ? "" : "s");
    target_print_verdict(out, failure);
    const char *console = failure->result != NULL ? failure->result->console : "";
    if (console[0] != '\0') {
        fputs("\nThe console:\n", out);
        escaping_put_lines(out, "    ", console, strlen(console));
    }
    char *folder = getcwd(NULL, 0);
    fprintf(out, "\nTo replay it, in %s:\n", folder != NULL ? folder : "the same folder");
    free(folder);
    replay_print_command(out, target, failure, path);
}
