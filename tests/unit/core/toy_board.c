/* The made-up board's tables and CPU, and the helpers of the core's tests. */
#include "tests/unit/core/toy_board.h"

#include "sim/core/clock.h"
#include "sim/core/snapshot.h"
#include "sim/core/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char notes[1024];

void trace(const char *format, ...)
{
    size_t length = strlen(notes);
    if (length + 2 >= sizeof(notes)) {
        return;
    }
    if (length > 0) {
        notes[length++] = ' ';
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notes + length, sizeof(notes) - length, format, arguments);
    va_end(arguments);
}

const char *take_trace(void)
{
    static char taken[sizeof(notes)];
    memcpy(taken, notes, sizeof(taken));
    notes[0] = '\0';
    return taken;
}

static bool create(struct machine *m, enum engine engine, const struct code_memory *code,
                   struct sim_error *error)
{
    (void)code;
    if (engine == ENGINE_JIT) {
        return sim_fail(error, "the toy has no JIT");
    }
    m->cpu = calloc(1, sizeof(struct toy_cpu));
    m->engine = ENGINE_INTERPRETER;
    return m->cpu != NULL;
}

static void destroy(struct machine *m)
{
    free(m->cpu);
}

static void boot(struct machine *m)
{
    (void)m;
    trace("boot");
}

static void before_restore(struct machine *m)
{
    (void)m;
}

static void restored(struct machine *m)
{
    struct toy_cpu *cpu = m->cpu;
    cpu->restores++;
}

static void code_changed(struct machine *m)
{
    struct toy_cpu *cpu = m->cpu;
    cpu->code_changes++;
}

static void irq_changed(struct machine *m, unsigned number, bool level)
{
    (void)m;
    trace("irq(%u,%d)", number, level);
}

static bool may_access(const struct machine *m, unsigned map, bool write, uint32_t address)
{
    (void)write;
    const struct toy_cpu *cpu = m->cpu;
    return map == 0 || address / SPACE_GRANULE_BYTES != cpu->denied_granule / SPACE_GRANULE_BYTES;
}

static uint32_t pc(const struct machine *m)
{
    (void)m;
    return TOY_PC;
}

static const struct cpu_model cpu = {
    .name = "Toy",
    .create = create,
    .destroy = destroy,
    .boot = boot,
    .before_restore = before_restore,
    .restored = restored,
    .code_changed = code_changed,
    .irq_changed = irq_changed,
    .may_access = may_access,
    .pc = pc,
};

#define CPU_STATE(REG, REGS, VAR, VARS) VARS(uint32_t, r, 3)
DEVICE_STATE(cpu_state, CPU_STATE);
extern const struct device_model toy_core;
DEVICE_MODEL(toy_core, cpu_state, CPU_STATE, .not_modelled = "instructions");

static const struct memory_config memories[] = {
    [FLASH] = {"FLASH", MEMORY_FLASH, FLASH_BASE, FLASH_BYTES, .blank = 0xff, .has_alias = true,
               .alias = 0, .controller = "B"},
    [RAM] = {"RAM", MEMORY_RAM, RAM_BASE, RAM_BYTES, .blank = 0},
    [TAIL] = {"TAIL", MEMORY_RAM, TAIL_BASE, TAIL_BYTES, .blank = 0},
    [ROM] = {"ROM", MEMORY_ROM, ROM_BASE, 16, .blank = 0xff, .contents = "made",
             .contents_size = 4},
    [OTP] = {"OTP", MEMORY_FLASH, OTP_BASE, 16, .blank = 0xff},
};

static const struct clock_config clocks[CLOCK_COUNT] = {
    [CLOCK_FAST] = {"FAST", .hz = FAST_HZ},
    [CLOCK_SLOW] = {"SLOW", .hz = SLOW_HZ},
    [CLOCK_PLL] = {"PLL", .parent = CLOCK_FAST},
    [CLOCK_CORE] = {"CORE", .parent = CLOCK_PLL},
    [CLOCK_A] = {"A", .parent = CLOCK_CORE, .divider = 8, .off = true, .gate = "RCC.ENR.AEN"},
};

static const struct pin_route routes[] = {{0, PIN_SCL, A_PAD_FUNCTION + 1},
                                          {0, PIN_SDA, A_PAD_FUNCTION}};

static const struct device_config devices[] = {
    {"CPU", &toy_core, .size = 0},
    {"A", &toy_gadget, A_BASE, 0x400, .clocks = {CLOCK_A}, .irqs = {IRQ(SHARED_IRQ)},
     .links = {"B"}, .routes = routes, .route_count = COUNT_OF(routes)},
    {"B", &toy_gadget, B_BASE, 0x1000, .clocks = {CLOCK_SLOW}, .irqs = {IRQ(SHARED_IRQ)},
     .links = {"A"}},
    {"INNER", &unmodelled_block, INNER_BASE, .size = 0x100},
    {"UART1", &toy_uart, UART1_BASE, .size = 0x400},
    {"UART2", &toy_uart, UART2_BASE, .size = 0x400},
};

static const struct chip chip = {
    .name = "TOY1",
    .cpu = &cpu,
    .core_clock = CLOCK_CORE,
    .memories = memories,
    .memory_count = COUNT_OF(memories),
    .clocks = clocks,
    .clock_count = CLOCK_COUNT,
    .devices = devices,
    .device_count = COUNT_OF(devices),
    .pin_names =
        (const char *const[PIN_COUNT]){"P0", "P1", "P2", "P3", "P4", "P5", "P6", "P7", "P8", "P9"},
    .pin_count = PIN_COUNT,
};

static const struct board_pin labels[] = {
    {"BUTTON", PIN_PULLED_UP, PULL_UP, BOARD_PIN_BUTTON, .active_low = true},
    {"LED", PIN_LED, .kind = BOARD_PIN_LED, .active_low = true},
};

static const struct part_type gadget_part = {.name = "gadget", .model = &toy_gadget};

const struct board toy_board = {
    .key = "toy",
    .title = "Toy",
    .chip = &chip,
    .pins = labels,
    .pin_count = COUNT_OF(labels),
    .supply_microvolts = SUPPLY_UV,
    .i2c_buses = &(const struct board_i2c_bus){"TWI", PIN_SCL, PIN_SDA},
    .i2c_bus_count = 1,
    .spi_buses = &(const struct board_spi_bus){"SSP", PIN_SCK, PIN_MOSI, PIN_MISO, PIN_CS},
    .spi_bus_count = 1,
    .part_types = (const struct part_type *const[]){&gadget_part, &toy_part, &toy_wire, NULL},
    .fitted_parts = &(const struct part_spec){"PART", .type = "gadget"},
    .fitted_part_count = 1,
};

static struct machine *power_on(const struct machine_options *options)
{
    struct sim_error error;
    struct machine *m = machine_create(&toy_board, options, &error);
    if (m == NULL) {
        test_fail("%s", error.message);
    }
    machine_reset(m, RESET_POWER_ON);
    clock_set_enabled(m, CLOCK_A, true);
    take_trace();
    return m;
}

struct machine *toy_create(bool lenient)
{
    return power_on(&(struct machine_options){.lenient = lenient});
}

struct machine *toy_create_with(const struct part_spec *parts, unsigned count)
{
    return power_on(&(struct machine_options){.parts = parts, .part_count = count});
}

void toy_give(struct test_place place, struct machine *m, const struct stimulus *stimulus)
{
    struct sim_error error;
    if (!stimuli_give(m, stimulus, 1, &error)) {
        test_fail_at(place, "%s", error.message);
    }
}

struct machine *toy_fork(struct machine *m, uint8_t **snapshot)
{
    size_t size = snapshot_size(m);
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    snapshot_save(m, bytes);
    struct sim_error error;
    struct machine *fork =
        snapshot_create_machine(&toy_board, &(struct machine_options){0}, bytes, size, &error);
    if (fork == NULL) {
        test_fail("%s", error.message);
    }
    assert_int_equal(machine_state_hash(fork), machine_state_hash(m));
    machine_destroy(m);
    free(*snapshot);
    *snapshot = bytes;
    return fork;
}

static void trace_pin(struct recorder *recorder, const struct pin_change *change)
{
    (void)recorder;
    const struct recorded_wave *wave = &change->wave;
    char edge = change->level ? '^' : 'v';
    unsigned time_ns = (unsigned)(change->time_ps / PS_PER_NS);
    if (wave->next_edge_ps == NEVER) {
        trace("P%u%c%u", change->pin, edge, time_ns);
        return;
    }
    trace("P%u%c%u~%u,%u", change->pin, edge, time_ns, (unsigned)(wave->next_edge_ps / PS_PER_NS),
          (unsigned)(recorded_wave_time(wave, wave->ticks[!change->level]) / PS_PER_NS));
}

static void trace_transfer(struct recorder *recorder, const struct transfer *transfer,
                           uint64_t end_ps)
{
    (void)recorder;
    (void)end_ps;
    trace("[%s %d %02x/%02x %u%s]", transfer->device->config->name, (int)transfer->kind,
          transfer->sent, transfer->received, (unsigned)(transfer->duration_ps / PS_PER_NS),
          transfer->failed ? "!" : "");
}

struct recorder toy_recorder = {.pin = trace_pin, .transfer = trace_transfer};

int toy_set_up(void **state)
{
    *state = toy_create(false);
    return 0;
}

int toy_tear_down(void **state)
{
    machine_destroy(*state);
    return 0;
}

struct gadget_state *gadget(struct machine *m, const char *name)
{
    struct device *dev = machine_find_device(m, name);
    assert_non_null(dev);
    return dev->state;
}

uint32_t read32(struct machine *m, uint32_t address)
{
    uint32_t value = 0;
    assert_true(bus_read(m, address, 4, &value));
    return value;
}

void write32(struct machine *m, uint32_t address, uint32_t value)
{
    assert_true(bus_write(m, address, 4, value));
}

void run_to(struct machine *m, uint64_t time_ps)
{
    while (m->next_alarm_ps <= time_ps) {
        machine_ring_alarms(m, time_ps);
    }
    m->state->now_ps = time_ps;
}

const char *toy_only_finding(struct test_place place, struct machine *m, enum finding_kind kind,
                             enum severity severity, const char *subject)
{
    const struct finding *first = &m->findings.list[0];
    if (m->findings.count != 1) {
        test_fail_at(place, "there are %u findings", m->findings.count);
    }
    if (first->kind != kind || first->severity != severity ||
        strcmp(first->subject, subject) != 0) {
        test_fail_at(place, "the finding is %s of severity %d on %s: %s",
                     finding_kind_name(first->kind), (int)first->severity, first->subject,
                     first->message);
    }
    m->findings.count = 0;
    return first->message;
}
