/*
 * Seeded random instructions and programs, in both engines and on each core, against Unicorn.
 *
 *     test_cpu_random [--instructions N] [--programs N] [--seed N] [--classes]
 *
 * The counts are for each core. --classes prints how many cases each encoding class got.
 */
#include "reference.h"
#include "subject.h"

#include "sim/cpu/executor.h"
#include "tests/support/sample.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNDEFINED_CASES_PER_CLASS = 6
};

static struct {
    uint64_t instructions;
    uint64_t programs;
    uint64_t seed;
    bool list_classes;
} settings = {.instructions = SAMPLE_SIZE(10000, 1500), .programs = SAMPLE_SIZE(500, 40)};

struct class_count {
    uint64_t cases;
    uint64_t compiled; /* cases outside an IT block whose instruction ran as compiled code */
};

struct bench {
    const struct core *core;
    struct reference *reference;
    struct subject interpreter;
    struct subject jit;
    struct subject sliced;
    struct cpu_case c;
    struct case_state expected;
    struct case_state actual;
    char title[96];
    struct class_count counts[];
};

static int set_up(void **state)
{
    struct bench *b = calloc(1, sizeof *b + encoding_count * sizeof b->counts[0]);
    assert_non_null(b);
    b->core = *state;
    b->reference = reference_create(b->core->set);
    b->interpreter = subject_create(b->core, ENGINE_INTERPRETER);
    b->jit = subject_create(b->core, ENGINE_DEFAULT);
    b->sliced = subject_create(b->core, ENGINE_DEFAULT);
    *state = b;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *b = *state;
    reference_destroy(b->reference);
    subject_destroy(&b->interpreter);
    subject_destroy(&b->jit);
    subject_destroy(&b->sliced);
    free(b);
    return 0;
}

/* A case depends on the seed, the core and its number alone. */
static struct random begin_case(struct bench *b, const char *kind, uint64_t number)
{
    snprintf(b->title, sizeof b->title, "%s, seed %" PRIu64 ", case %" PRIu64 " (%s)",
             b->core->name, settings.seed, number, kind);
    struct random dice = {settings.seed};
    dice.state = random_u64(&dice) + number * SET_NONE + b->core->set;
    dice.state = random_u64(&dice);
    return dice;
}

/* Runs the case, and compares the outcome with `expected` and with the interpreter's. */
static void check(struct bench *b, struct subject *subject, const char *engine,
                  struct random *slicing)
{
    char title[sizeof b->title + 32];
    snprintf(title, sizeof title, "%s, %s", b->title, engine);
    subject_run(subject, &b->c, slicing, &b->actual);
    if (subject == &b->interpreter && b->c.beyond_reference) {
        b->expected = b->actual;
        return;
    }
    case_compare(&b->c, &b->expected, &b->actual, title);
    if (subject != &b->interpreter &&
        machine_state_hash(subject->h->m) != machine_state_hash(b->interpreter.h->m)) {
        case_print(&b->c);
        print_error("%s: the state hash is not the interpreter's\n", title);
        assert_same_state(subject->h, b->interpreter.h);
    }
}

/* Every other program counts its edges. */
static void choose_counting(struct bench *b, uint64_t number)
{
    struct subject *subjects[] = {&b->interpreter, &b->jit, &b->sliced};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        assert_true(feedback_count_edges(subjects[i]->h->m, number % 2 != 0));
    }
}

static void check_same_edges(const struct bench *b, const struct subject *subject)
{
    if (memcmp(feedback_edge_counts(subject->h->m), feedback_edge_counts(b->interpreter.h->m),
               FEEDBACK_EDGES) != 0) {
        case_print(&b->c);
        test_fail("%s: the edge counts are not the interpreter's", b->title);
    }
}

static void check_engines(struct bench *b)
{
    check(b, &b->interpreter, "interpreter", NULL);
    check(b, &b->jit, "JIT", NULL);
}

/* Shows that the JIT, where the host has one, is what was tested. */
static void check_share_compiled(const struct bench *b)
{
    const struct machine *m = b->jit.h->m;
    uint64_t compiled = executor_compiled_instructions(m);
    print_message("%s: each engine executed %" PRIu64 " instructions, the JIT %" PRIu64
                  " of them as compiled code\n",
                  b->core->name, m->state->instructions, compiled);
    if (m->engine == ENGINE_JIT) {
        assert_true(compiled * 2 >= m->state->instructions);
    }
}

static void report_classes(const struct bench *b)
{
    unsigned classes = 0;
    unsigned compiled = 0;
    uint64_t fewest = UINT64_MAX;
    for (unsigned i = 0; i < encoding_count; i++) {
        const struct class_count *count = &b->counts[i];
        if (encodings[i].set > b->core->set) {
            continue;
        }
        if (settings.list_classes) {
            print_message("%8" PRIu64 " cases, %8" PRIu64 " compiled alone: %s\n", count->cases,
                          count->compiled, encodings[i].name);
        }
        if (count->cases == 0) {
            test_fail("the class '%s' got no case: ask for more", encodings[i].name);
        }
        classes++;
        compiled += count->compiled != 0;
        fewest = min_u64(fewest, count->cases);
    }
    print_message("%s: %" PRIu64 " cases agree, at least %" PRIu64
                  " in each of %u classes, of which the JIT compiled %u\n",
                  b->core->name, settings.instructions, fewest, classes, compiled);
    /* It leaves the rarest to the interpreter. */
    assert_true(b->jit.h->m->engine != ENGINE_JIT || compiled * 2 >= classes);
}

static void instructions_agree_with_unicorn(void **state)
{
    struct bench *b = *state;
    unsigned class = 0;
    for (uint64_t number = 0; number < settings.instructions; number++) {
        do {
            class = (class + 1) % encoding_count;
        } while (encodings[class].set > b->core->set);
        struct random dice = begin_case(b, encodings[class].name, number);
        case_make_single(&b->c, b->core->set, &encodings[class], &dice);
        reference_run(b->reference, &b->c, &b->expected);
        uint64_t compiled_before = executor_compiled_instructions(b->jit.h->m);
        check_engines(b);
        b->counts[class].cases++;
        b->counts[class].compiled +=
            !b->c.has_prelude && executor_compiled_instructions(b->jit.h->m) > compiled_before;
    }
    report_classes(b);
}

static void encodings_that_the_core_lacks_fault(void **state)
{
    struct bench *b = *state;
    uint64_t number = 0;
    for (unsigned class = 0; class < encoding_count; class ++) {
        /* A special register that the core lacks is UNPREDICTABLE, not undefined. */
        if (encodings[class].set <= b->core->set || (encodings[class].traits & SYSTEM)) {
            continue;
        }
        for (unsigned i = 0; i < UNDEFINED_CASES_PER_CLASS; i++) {
            struct random dice = begin_case(b, encodings[class].name, number++);
            case_make_undefined(&b->c, b->core->set, &encodings[class], &dice, &b->expected);
            check_engines(b);
        }
    }
    assert_true(number > 0);
}

static void programs_agree_with_unicorn_and_between_engines(void **state)
{
    struct bench *b = *state;
    uint64_t with_reference = 0;
    for (uint64_t number = 0; number < settings.programs; number++) {
        struct random dice = begin_case(b, "program", number);
        case_make_program(&b->c, b->core->set, &dice);
        if (!b->c.beyond_reference) {
            reference_run(b->reference, &b->c, &b->expected);
            with_reference++;
        }
        choose_counting(b, number);
        check_engines(b);
        check(b, &b->sliced, "JIT in slices", &dice);
        check_same_edges(b, &b->jit);
        check_same_edges(b, &b->sliced);
    }
    struct tally tally = subject_tally(&b->jit);
    print_message("%s: %" PRIu64 " programs agree, %" PRIu64 " of them with Unicorn too, through "
                  "%u interrupts and %u faults\n",
                  b->core->name, settings.programs, with_reference, tally.ticks, tally.faults);
    assert_true(with_reference > 0 && tally.ticks > 0 && tally.faults > 0);
    check_share_compiled(b);
}

static void unpredictable_code_is_the_same_in_both_engines(void **state)
{
    struct bench *b = *state;
    for (uint64_t number = 0; number < settings.programs; number++) {
        struct random dice = begin_case(b, "noise", number);
        case_make_noise(&b->c, b->core->set, &dice);
        choose_counting(b, number);
        check_engines(b);
        check_same_edges(b, &b->jit);
    }
    check_share_compiled(b);
}

static bool parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"instructions", required_argument, NULL, 'i'},
        {"programs", required_argument, NULL, 'p'},
        {"seed", required_argument, NULL, 's'},
        {"classes", no_argument, NULL, 'c'},
        {0},
    };
    for (;;) {
        int option = getopt_long(argc, argv, "", options, NULL);
        uint64_t *number = option == 'i'   ? &settings.instructions
                           : option == 'p' ? &settings.programs
                           : option == 's' ? &settings.seed
                                           : NULL;
        if (option == -1) {
            return optind == argc;
        }
        if (option == 'c') {
            settings.list_classes = true;
        } else if (number == NULL || !test_parse_number(optarg, number)) {
            return false;
        }
    }
}

#define ON_CORE(test, name, index)                                        \
    {                                                                     \
#test " on " name, test, set_up, tear_down, (void *)&cores[index] \
    }
#define ON_EACH_CORE(test) ON_CORE(test, "M0", 0), ON_CORE(test, "M3", 1), ON_CORE(test, "M4F", 2)

int main(int argc, char **argv)
{
    settings.seed = test_seed(1);
    if (!parse_arguments(argc, argv)) {
        fprintf(stderr, "usage: %s [--instructions N] [--programs N] [--seed N] [--classes]\n",
                argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {
        ON_EACH_CORE(instructions_agree_with_unicorn),
        ON_EACH_CORE(encodings_that_the_core_lacks_fault),
        ON_EACH_CORE(programs_agree_with_unicorn_and_between_engines),
        ON_EACH_CORE(unpredictable_code_is_the_same_in_both_engines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
