/* Firmware that parses whatever is in its buffers, for feeds into RAM. It prints a prompt and, some
 * time later, each buffer's content. */
#include "runtime.h"

enum {
    DELAY_TURNS = 100
};

static struct {
    uint8_t length;
    char text[300];
} inbox;
static char scrap[8] = "scrap";
static char *volatile cursor;
static volatile float ratio;

static __attribute__((noipa)) void parse(const char *text, unsigned length)
{
    semihost_print_decimal(length);
    semihost_print(":");
    semihost_print(text);
    semihost_print("\n");
}

int main(void)
{
    semihost_print("> ");
    for (unsigned i = 0; i < DELAY_TURNS; i++) {
        ratio += 1;
    }
    cursor = scrap;
    parse(cursor, 0);
    __asm__ volatile("" : : "r"(&inbox) : "memory");
    parse(inbox.text, inbox.length);
    return 0;
}
