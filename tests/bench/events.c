/* What a register read, an exception and a sleep cost, against the best of QEMU's machines and
 * modes. */
#include "tests/bench/bench.h"

#include "tests/bench/report.h"
#include "tests/firmware/stm32/registers.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <math.h>

#define SYST_CSR 0xe000e010U
#define SYST_RVR 0xe000e014U
#define SYST_CVR 0xe000e018U
#define MPS2_TIMER_CTRL 0x40000000U
#define MPS2_TIMER_VALUE 0x40000004U
#define MPS2_TIMER_RELOAD 0x40000008U
#define MPS2_UART_STATE 0x40004004U
#define MPS2_FPGA_COUNTER 0x40028018U
#define NRF51_NVMC_READY 0x4001e400U

enum {
    SYST_COUNT = 5,     /* from the core's clock */
    SYST_INTERRUPT = 7, /* likewise */
    SYST_LONGEST = 0xffffff,
    TICK_HZ = 1000,
    NS_PER_TICK = 1000000,
    MAX_PEERS = 5,
    TRIALS = 2, /* of each of QEMU's ways, to find the best */
    QUICK_COUNT = 2000,
    QUICK_TICKS = 20,
};

struct machine {
    const char *name;
    const char *image;
};

static const struct machine netduino = {"netduinoplus2",
                                        FIRMWARE("bench_events_stm32f4_discovery")};
static const struct machine mps2 = {"mps2-an386", FIRMWARE("bench_events_nrf52840_dk")};
static const struct machine microbit = {"microbit", FIRMWARE("bench_events_microbit")};

/* One way to do a row's work. */
struct way {
    const struct machine *machine;
    const char *register_name;
    uint32_t address;
    struct register_write setup[SETTINGS_MAX_WRITES];
};

struct row {
    const char *name;
    enum event_kind kind;
    uint32_t count;
    double target;
    struct way farm; /* the STM32F407 has netduinoplus2's image */
    struct way peers[MAX_PEERS];
};

/* clang-format off */
#define USART_STATUS {&netduino, "USART2.SR", USART2 + USART_SR, {{RCC_APB1ENR, USART2EN}}}
#define TIMER_COUNT \
    {&netduino, "TIM2.CNT", TIM2 + TIM_CNT, {{RCC_APB1ENR, TIM2EN}, {TIM2 + TIM_CR1, CEN}}}
#define SYSTICK_COUNT(machine) \
    {&(machine), "SysTick", SYST_CVR, {{SYST_RVR, SYST_LONGEST}, {SYST_CSR, SYST_COUNT}}}
#define TICKING(machine, hz) \
    {&(machine), .setup = {{SYST_RVR, (hz) / TICK_HZ - 1}, {SYST_CVR, 0}, {SYST_CSR, SYST_INTERRUPT}}}
#define ANY_MACHINE {.machine = &netduino}, {{.machine = &netduino}, {.machine = &mps2}, {.machine = &microbit}}

static const struct row rows[] = {
    {"read of a status register", EVENT_READ_STATUS, 4000000, 3, USART_STATUS,
     {USART_STATUS,
      {&mps2, "UART0.STATE", .address = MPS2_UART_STATE},
      {&microbit, "NVMC.READY", .address = NRF51_NVMC_READY}}},
    {"read of a running counter", EVENT_READ_COUNTER, 3000000, 3, TIMER_COUNT,
     {TIMER_COUNT,
      {&mps2, "TIMER0.VALUE", MPS2_TIMER_VALUE, {{MPS2_TIMER_RELOAD, UINT32_MAX}, {MPS2_TIMER_CTRL, 1}}},
      {&mps2, "FPGAIO.COUNTER", .address = MPS2_FPGA_COUNTER},
      SYSTICK_COUNT(microbit)}},
    {"SVC and return", EVENT_SVC, 400000, 20, ANY_MACHINE},
    {"pended interrupt and return", EVENT_INTERRUPT, 400000, 20, ANY_MACHINE},
    {"60 s asleep with a 1 kHz tick", EVENT_SLEEP, 60 * TICK_HZ, 50, TICKING(netduino, 16000000),
     {TICKING(netduino, 168000000), TICKING(mps2, 25000000), TICKING(microbit, 16000000)}},
};
/* clang-format on */

static const char *const with_icount[] = {"-icount", "shift=0,sleep=off", NULL};

/* The best times of one way on one simulator. */
struct contender {
    const struct way *way;
    enum {
        ON_FARM,
        ON_QEMU,
        ON_QEMU_WITH_ICOUNT
    } place;
    double empty_ms; /* with a count of 0 */
    double full_ms;
};

static struct timed_run run_on_farm(const struct bench *bench, const struct row *row,
                                    const char *path, uint32_t count)
{
    struct bench on_chip = *bench;
    on_chip.board = WORKLOAD_BOARD;
    struct mcufarm_id image = bench_upload(bench, path);
    struct timed_run run = bench_run_on_farm(&on_chip, &image, row->name, false);
    if (row->kind == EVENT_SLEEP && run.time_ns / NS_PER_TICK != count) {
        bench_fail("%" PRIu32 " ticks took %" PRIu64 " ns of virtual time", count, run.time_ns);
    }
    return run;
}

static double time_once(const struct bench *bench, const struct row *row,
                        const struct contender *contender, uint32_t count)
{
    const struct way *way = contender->way;
    struct settings settings = {.kind = row->kind, .count = count, .address = way->address};
    for (int i = 0; i < SETTINGS_MAX_WRITES; i++) {
        settings.setup[i] = way->setup[i];
    }
    struct variant variant = bench_make_variant(way->machine->image, settings);
    struct timed_run run =
        contender->place == ON_FARM
            ? run_on_farm(bench, row, variant.path, count)
            : bench_run_on_qemu(way->machine->name, variant.path,
                                contender->place == ON_QEMU_WITH_ICOUNT ? with_icount : NULL);
    bench_free_variant(&variant);
    if (run.exit_code != 0) {
        bench_fail("the %s failed on %s\n%s", row->name,
                   contender->place == ON_FARM ? "mcufarm" : way->machine->name,
                   buffer_text(&run.console));
    }
    buffer_free(&run.console);
    return run.ms;
}

static uint32_t count_of(const struct bench *bench, const struct row *row)
{
    if (!bench->quick) {
        return row->count;
    }
    return row->kind == EVENT_SLEEP ? QUICK_TICKS : QUICK_COUNT;
}

static void measure(const struct bench *bench, const struct row *row, struct contender *contender)
{
    /* A quick run is all start-up, and leaves it in. */
    contender->empty_ms =
        bench->quick ? 0 : fmin(contender->empty_ms, time_once(bench, row, contender, 0));
    contender->full_ms =
        fmin(contender->full_ms, time_once(bench, row, contender, count_of(bench, row)));
}

static double net_ms(const struct contender *contender)
{
    return contender->full_ms - contender->empty_ms;
}

/* Without icount, QEMU sleeps in the host's time. */
static struct contender find_best_peer(const struct bench *bench, const struct row *row)
{
    struct contender best = {row->peers, ON_QEMU, 0, INFINITY};
    for (const struct way *way = row->peers; way->machine != NULL; way++) {
        struct contender contenders[] = {{way, ON_QEMU_WITH_ICOUNT, NAN, NAN},
                                         {way, ON_QEMU, NAN, NAN}};
        for (int i = 0; i < (row->kind == EVENT_SLEEP ? 1 : 2); i++) {
            for (unsigned trial = 0; trial < TRIALS && trial < bench->repeats; trial++) {
                measure(bench, row, &contenders[i]);
            }
            if (net_ms(&contenders[i]) < net_ms(&best)) {
                best = contenders[i];
            }
        }
    }
    return best;
}

static void print_row(const struct row *row, const struct contender *farm,
                      const struct contender *peer)
{
    bool whole = row->kind == EVENT_SLEEP;
    double per_ms = whole ? 1 : 1e6 / row->count;
    const char *register_name = peer->way->register_name;
    double times = net_ms(peer) / net_ms(farm);
    report_text("%s, in %s", row->name, whole ? "ms" : "ns");
    report_text("`%s`%s%s%s", peer->way->machine->name, register_name != NULL ? ", " : "",
                register_name != NULL ? register_name : "",
                peer->place == ON_QEMU_WITH_ICOUNT ? ", icount" : "");
    report_number(net_ms(peer) * per_ms);
    report_number(net_ms(farm) * per_ms);
    report_number(times);
    report_end_row();
    bench_note_speed(row->name, times, row->target);
}

void bench_events(const struct bench *bench)
{
    report_heading(ARGUMENTS("Event", "QEMU's best", "QEMU", "Farm", "QEMU/farm"));
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        const struct row *row = &rows[i];
        struct contender farm = {&row->farm, ON_FARM, NAN, NAN};
        /* Every row has three machines at least, and a quick run takes them in turn. */
        struct contender peer = {&row->peers[i % 3], ON_QEMU_WITH_ICOUNT, NAN, NAN};
        if (!bench->quick) {
            peer = find_best_peer(bench, row);
        }
        for (unsigned repeat = 0; repeat < bench->repeats; repeat++) {
            measure(bench, row, &peer);
            measure(bench, row, &farm);
        }
        print_row(row, &farm, &peer);
    }
}
