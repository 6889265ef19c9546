/* The printf and scanf families, and the conversions of stdlib.h. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_integers(void)
{
    static const int values[] = {0, 1, -1, 42, -4096, 1000000007, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) {
        int value = values[i];
        printf("[%d|%+12d|%-12d|%012d|% .5d]", value, value, value, value, value);
        unsigned bits = (unsigned)value;
        printf(" [%u|%#x|%08X|%#o|%hu]\n", bits, bits, bits, bits, (unsigned short)bits);
    }
    for (long long value = -7; value > INT64_MIN / 1009; value *= 1009) {
        printf("%lld %llu %#llx\n", value, (unsigned long long)value, (unsigned long long)-value);
    }
}

static void print_reals(void)
{
    static const double values[] = {0.0,        -0.0,     1.0,     -2.75,   0.1,
                                    3.14159265, 1234.567, 9.99999, 1.3e-10, 6.02214076e11};
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) {
        double value = values[i];
        printf("[%.3f|%+14.4f|%e|%.2E|%g|%.10g]\n", value, value, value, value, value, value);
    }
    printf("%g %g %.12e %.12e\n", (double)INFINITY, (double)-INFINITY, 1.7e308, 2.3e-308);
}

static void print_text(void)
{
    printf("[%s|%10s|%-10s|%.3s|%*s|%c|%%]\n", "one", "two", "three", "fourth", -7, "five", '6');
    for (volatile size_t room = 1; room <= 16; room *= 2) {
        char line[16];
        int needed = snprintf(line, room, "%s=%04d", "count", (int)room);
        printf("%d \"%s\"\n", needed, line);
    }
    fputs("fputs, ", stdout);
    fwrite("fwrite, ", 1, 8, stdout);
    putchar('p');
    puts("uts");
}

/* NOLINTBEGIN(cert-err34-c): sscanf is what is being tested */
static void scan(void)
{
    static const char *const lines[] = {
        "17 ff 0755 alpha,2.5",
        "-300 0X1A2b -0x10 beta-gamma,-1e-3",
        "5 zz",
        "  +8\t0 99 x,1E10",
    };
    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++) {
        int decimal = 0;
        unsigned hex = 0;
        int any_base = 0;
        char word[16] = "";
        double real = 0;
        int count =
            sscanf(lines[i], "%d %x %i %15[^,],%lf", &decimal, &hex, &any_base, word, &real);
        printf("%d: %d %u %d \"%s\" %g\n", count, decimal, hex, any_base, word, real);
    }
    long long wide = 0;
    short narrow = 0;
    float single = 0;
    char letter = 0;
    int count = sscanf("-123456789012345 12345678 0.15625k", "%lld %3hd%*d %f%c", &wide, &narrow,
                       &single, &letter);
    printf("%d: %lld %d %g %c\n", count, wide, narrow, (double)single, letter);
}
/* NOLINTEND(cert-err34-c) */

static void convert(void)
{
    static const char *const texts[] = {"0",    "  -77 apples", "0x7fffffffffffffff",
                                        "0777", "12.5e2x",      "99999999999999999999"};
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++) {
        char *end = NULL;
        errno = 0;
        long long integer = strtoll(texts[i], &end, 0);
        int out_of_range = errno == ERANGE;
        printf("%lld rest \"%s\" range %d", integer, end, out_of_range);
        double real = strtod(texts[i], &end);
        printf("; %.12g rest \"%s\"\n", real, end);
    }
    printf("%llu\n", strtoull("mcufarm", NULL, 36));
}

int main(void)
{
    print_integers();
    print_reals();
    print_text();
    scan();
    convert();
    return 0;
}
