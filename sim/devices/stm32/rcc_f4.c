/* Reset and clock control of the STM32F4 (RM0090 chapter 7). */
#include "sim/core/clock.h"
#include "sim/core/machine.h"
#include "sim/devices/stm32/ports.h"
#include "sim/devices/stm32/rcc_f4_fields.h"
#include "sim/devices/stm32/rcc_gates.h"
#include "sim/devices/stm32/registers.h"

enum {
    LINK_PWR,
    LINK_FLASH,
    LINK_RTC,
};

/* In the order of their bits in CIR. */
enum source {
    SOURCE_LSI,
    SOURCE_LSE,
    SOURCE_HSI,
    SOURCE_HSE,
    SOURCE_PLL,
    SOURCE_PLLI2S,
    SOURCE_COUNT,
};

enum {
    SW_HSI,
    SW_HSE,
    SW_PLL,
    SW_NONE,
};

enum {
    RTCSEL_NONE,
    RTCSEL_LSE,
    RTCSEL_LSI,
    RTCSEL_HSE,
};

enum {
    CIR_FLAGS = (1 << SOURCE_COUNT) - 1,
    CIR_ENABLE_SHIFT = 8,
    CIR_CLEAR_SHIFT = 16,
    HSITRIM_CENTRE = 16,
    BUS_REGISTERS_OFFSET = 0x10,
    BUS_GROUP_BYTES = 0x20,
    APB_OFFSET = 0x10, /* within a group */
    /* The ratings of the PLLs. */
    MIN_PLLM = 2,
    MIN_VCO_INPUT_HZ = 950000,
    MAX_VCO_INPUT_HZ = 2100000,
    MIN_VCO_HZ = 100000000,
    MAX_VCO_HZ = 432000000,
};

/* Typical times, from the data sheet. */
#define LSI_START_PS (15 * PS_PER_US)
#define HSI_START_PS (2200 * PS_PER_NS)
#define PLL_LOCK_PS (100 * PS_PER_US)
/* Working start-up code may set the APB prescalers just after the switch to the PLL, so an APB
 * bus that is too fast is only a warning until it has been so for this long. */
#define APB_GRACE_PS (5 * PS_PER_US)

#define CFGR_OUTPUTS (CFGR_MCO1 | CFGR_MCO1PRE | CFGR_MCO2 | CFGR_MCO2PRE)

#define BUS_REGISTERS(REG, bus, at, enabled)                                                    \
    REG(bus##RSTR, 0x10 + (at), .rw = ALL_FIELDS(bus##RSTR), .written = resets_written,         \
        NAMED(bus##RSTR))                                                                       \
    REG(bus##ENR, 0x30 + (at), .reset = (enabled), .rw = ALL_FIELDS(bus##ENR),                  \
        .written = enables_written, NAMED(bus##ENR))                                            \
    REG(bus##LPENR, 0x50 + (at), .reset = ALL_FIELDS(bus##LPENR), .rw = ALL_FIELDS(bus##LPENR), \
        .written = enables_written, NAMED(bus##LPENR))

#define STATE(REG, REGS, VAR, VARS)                                                                \
    REG(CR, 0x00, .reset = 0x83,                                                                   \
        .rw = CR_HSION | CR_HSITRIM | CR_HSEON | CR_HSEBYP | CR_CSSON | CR_PLLON | CR_PLLI2SON,    \
        .written = control_written, NAMED(CR))                                                     \
    REG(PLLCFGR, 0x04, .reset = 0x24003010, .rw = ALL_FIELDS(PLLCFGR), .written = pll_written,     \
        NAMED(PLLCFGR))                                                                            \
    REG(CFGR, 0x08, .rw = ALL_FIELDS(CFGR) & ~CFGR_SWS, .unmodelled = CFGR_OUTPUTS | CFGR_I2SSRC,  \
        .written = configuration_written, NAMED(CFGR))                                             \
    REG(CIR, 0x0c, .rw = CIR_FLAGS << CIR_ENABLE_SHIFT, .written = interrupts_written, NAMED(CIR)) \
    BUS_REGISTERS(REG, AHB1, 0x00, AHB1ENR_CCMDATARAMEN)                                           \
    BUS_REGISTERS(REG, AHB2, 0x04, 0)                                                              \
    BUS_REGISTERS(REG, AHB3, 0x08, 0)                                                              \
    BUS_REGISTERS(REG, APB1, 0x10, 0)                                                              \
    BUS_REGISTERS(REG, APB2, 0x14, 0)                                                              \
    REG(BDCR, 0x70, .rw = ALL_FIELDS(BDCR) & ~BDCR_LSERDY, .retained = true,                       \
        .written = backup_written, NAMED(BDCR))                                                    \
    REG(CSR, 0x74, .reset = CSR_BORRSTF | CSR_PINRSTF | CSR_PORRSTF, .rw = CSR_LSION,              \
        .retained = true, .written = status_written, NAMED(CSR))                                   \
    REG(SSCGR, 0x80, .rw = ALL_FIELDS(SSCGR), .unmodelled = SSCGR_SSCGEN, NAMED(SSCGR))            \
    REG(PLLI2SCFGR, 0x84, .reset = 0x20003000, .rw = ALL_FIELDS(PLLI2SCFGR),                       \
        .written = i2s_pll_written, NAMED(PLLI2SCFGR))                                             \
    /* When each source that is starting will be ready; 0 for one that is not starting. */         \
    VARS(uint64_t, ready_ps, SOURCE_COUNT, .retained = true)                                       \
    VAR(uint64_t, grace_end_ps) /* 0 unless an APB bus has just become too fast */                 \
    VAR(bool, lsi_forced)                                                                          \
    VAR(bool, halted) /* in stop or standby mode */
DEVICE_STATE(state, STATE);

static double megahertz(uint64_t hz)
{
    return (double)hz / 1e6;
}

/* Sources */

/* A source's ready bit is the one above its enable bit. */
struct source_bits {
    uint32_t *reg;
    uint32_t on;
    uint32_t ready;
};

static struct source_bits source_bits(struct state *s, enum source source)
{
    static const uint32_t on[SOURCE_COUNT] = {CSR_LSION, BDCR_LSEON, CR_HSION,
                                              CR_HSEON,  CR_PLLON,   CR_PLLI2SON};
    uint32_t *const regs[SOURCE_COUNT] = {&s->CSR, &s->BDCR, &s->CR, &s->CR, &s->CR, &s->CR};
    return (struct source_bits){regs[source], on[source], on[source] << 1};
}

static unsigned pll_input_clock(const struct state *s)
{
    return s->PLLCFGR & PLLCFGR_PLLSRC ? STM32F4_HSE : STM32F4_HSI;
}

static bool source_can_run(struct state *s, enum source source)
{
    struct source_bits bits = source_bits(s, source);
    if (!(*bits.reg & bits.on)) {
        return source == SOURCE_LSI && s->lsi_forced;
    }
    if (source == SOURCE_PLL || source == SOURCE_PLLI2S) {
        return s->CR & (pll_input_clock(s) == STM32F4_HSE ? CR_HSERDY : CR_HSIRDY);
    }
    return true;
}

/* Checks a PLL that is about to start. Returns how long it takes to lock. */
static uint64_t start_pll(struct device *dev, const char *subject, uint32_t multiplier)
{
    const struct state *s = dev->state;
    uint32_t divider = field_get(s->PLLCFGR, PLLCFGR_PLLM);
    if (divider < MIN_PLLM || multiplier < 2) {
        device_finding(dev, FINDING_CLOCK_LIMIT, SEVERITY_ERROR, subject,
                       "the PLL cannot lock with M = %u and N = %u: neither may be below 2",
                       divider, multiplier);
        return NEVER;
    }
    uint64_t source_hz = dev->machine->chip->clocks[pll_input_clock(s)].hz;
    uint64_t input_hz = source_hz / divider;
    uint64_t vco_hz = source_hz * multiplier / divider;
    bool too_fast = input_hz > MAX_VCO_INPUT_HZ || vco_hz > MAX_VCO_HZ;
    if (too_fast || input_hz < MIN_VCO_INPUT_HZ || vco_hz < MIN_VCO_HZ) {
        device_finding(dev, FINDING_CLOCK_LIMIT, too_fast ? SEVERITY_ERROR : SEVERITY_WARNING,
                       subject,
                       "from a %g MHz source the VCO gets %g MHz and gives %g MHz, but is rated "
                       "for 0.95 to 2.1 MHz in and 100 to 432 MHz out",
                       megahertz(source_hz), megahertz(input_hz), megahertz(vco_hz));
    }
    return PLL_LOCK_PS;
}

static uint64_t start_crystal(struct device *dev, const char *subject, uint64_t start_ps)
{
    if (start_ps == NEVER) {
        device_finding(dev, FINDING_NOT_ENABLED, SEVERITY_WARNING, subject,
                       "this oscillator will never be ready: the board has no crystal for it");
    }
    return start_ps;
}

/* Returns how long the source takes to be ready, or NEVER. */
static uint64_t start_source(struct device *dev, enum source source)
{
    const struct state *s = dev->state;
    const struct stm32_rcc_config *config = dev->config->parameters;
    switch (source) {
    case SOURCE_LSI:
        return LSI_START_PS;
    case SOURCE_LSE:
        return start_crystal(dev, "BDCR.LSEON", config->lse_start_ps);
    case SOURCE_HSI:
        return HSI_START_PS;
    case SOURCE_HSE:
        return start_crystal(dev, "CR.HSEON", config->hse_start_ps);
    case SOURCE_PLL:
        return start_pll(dev, "PLLCFGR", field_get(s->PLLCFGR, PLLCFGR_PLLN));
    default:
        return start_pll(dev, "PLLI2SCFGR", field_get(s->PLLI2SCFGR, PLLI2SCFGR_PLLI2SN));
    }
}

static void follow_source(struct device *dev, enum source source)
{
    struct state *s = dev->state;
    struct source_bits bits = source_bits(s, source);
    uint64_t now_ps = machine_now(dev->machine);
    if (!source_can_run(s, source)) {
        *bits.reg &= ~bits.ready;
        s->ready_ps[source] = 0;
    } else if (*bits.reg & bits.ready) {
        s->ready_ps[source] = 0;
    } else if (s->ready_ps[source] == 0) {
        uint64_t start_ps = start_source(dev, source);
        s->ready_ps[source] = start_ps == NEVER ? NEVER : now_ps + start_ps;
    } else if (s->ready_ps[source] <= now_ps) {
        *bits.reg |= bits.ready;
        s->ready_ps[source] = 0;
        s->CIR |= (s->CIR >> CIR_ENABLE_SHIFT) & (1U << source);
    }
}

/* The clock tree */

static uint32_t ahb_divider(uint32_t hpre)
{
    static const uint16_t dividers[] = {1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 8, 16, 64, 128, 256, 512};
    return dividers[hpre];
}

/* Timers run at twice their bus's rate, unless the bus is undivided. */
static void drive_apb(struct machine *m, unsigned bus_clock, unsigned timer_clock, uint32_t ppre)
{
    static const uint8_t dividers[] = {1, 1, 1, 1, 2, 4, 8, 16};
    uint32_t divider = dividers[ppre];
    clock_set_source(m, bus_clock, STM32F4_HCLK, 1, divider);
    clock_set_source(m, timer_clock, STM32F4_HCLK, 1, divider == 1 ? 1 : divider / 2);
}

static void drive_pll_output(struct device *dev, unsigned clock, bool locked, uint32_t multiplier,
                             uint32_t divider)
{
    const struct state *s = dev->state;
    if (locked) {
        clock_set_source(dev->machine, clock, pll_input_clock(s), multiplier,
                         field_get(s->PLLCFGR, PLLCFGR_PLLM) * divider);
    }
    clock_set_enabled(dev->machine, clock, locked);
}

static void drive_sources(struct device *dev)
{
    const struct state *s = dev->state;
    struct machine *m = dev->machine;
    clock_set_enabled(m, STM32F4_LSI, s->CSR & CSR_LSIRDY);
    clock_set_enabled(m, STM32F4_LSE, s->BDCR & BDCR_LSERDY);
    clock_set_enabled(m, STM32F4_HSI, (s->CR & CR_HSIRDY) && !s->halted);
    clock_set_enabled(m, STM32F4_HSE, s->CR & CR_HSERDY);

    uint32_t multiplier = field_get(s->PLLCFGR, PLLCFGR_PLLN);
    drive_pll_output(dev, STM32F4_PLL, s->CR & CR_PLLRDY, multiplier,
                     2 * (field_get(s->PLLCFGR, PLLCFGR_PLLP) + 1));
    drive_pll_output(dev, STM32F4_PLL48, s->CR & CR_PLLRDY, multiplier,
                     field_get(s->PLLCFGR, PLLCFGR_PLLQ));
    drive_pll_output(dev, STM32F4_PLLI2S, s->CR & CR_PLLI2SRDY,
                     field_get(s->PLLI2SCFGR, PLLI2SCFGR_PLLI2SN),
                     field_get(s->PLLI2SCFGR, PLLI2SCFGR_PLLI2SR));
}

static void drive_rtc_clock(struct device *dev)
{
    static const uint8_t parents[] = {NO_CLOCK, STM32F4_LSE, STM32F4_LSI, STM32F4_HSE};
    const struct state *s = dev->state;
    uint32_t selected = field_get(s->BDCR, BDCR_RTCSEL);
    uint32_t hse_divider = field_get(s->CFGR, CFGR_RTCPRE);
    uint32_t divider = 1;
    if (selected == RTCSEL_HSE) {
        divider = hse_divider < 2 ? 0 : hse_divider;
    }
    clock_set_source(dev->machine, STM32F4_RTCCLK, parents[selected], 1, divider);
    clock_set_enabled(dev->machine, STM32F4_RTCCLK, s->BDCR & BDCR_RTCEN);
}

static void drive_tree(struct device *dev)
{
    static const uint8_t parents[] = {STM32F4_HSI, STM32F4_HSE, STM32F4_PLL, NO_CLOCK};
    const struct state *s = dev->state;
    struct machine *m = dev->machine;
    drive_sources(dev);
    clock_set_source(m, STM32F4_SYSCLK, parents[field_get(s->CFGR, CFGR_SWS)], 1, 1);
    clock_set_source(m, STM32F4_HCLK, STM32F4_SYSCLK, 1,
                     ahb_divider(field_get(s->CFGR, CFGR_HPRE)));
    drive_apb(m, STM32F4_PCLK1, STM32F4_TIMCLK1, field_get(s->CFGR, CFGR_PPRE1));
    drive_apb(m, STM32F4_PCLK2, STM32F4_TIMCLK2, field_get(s->CFGR, CFGR_PPRE2));
    drive_rtc_clock(dev);
}

/* Returns whether the clock is within its rating. */
static bool check_rate(struct device *dev, unsigned clock, uint32_t max_hz, const char *subject,
                       enum severity severity)
{
    uint64_t hz = clock_hz(dev->machine, clock);
    if (hz > max_hz) {
        device_finding(dev, FINDING_CLOCK_LIMIT, severity, subject,
                       "%s runs at %g MHz, above its rating of %g MHz",
                       dev->machine->chip->clocks[clock].name, megahertz(hz), megahertz(max_hz));
    }
    return hz <= max_hz;
}

static bool check_apb_rates(struct device *dev, enum severity severity)
{
    const struct stm32_rcc_config *config = dev->config->parameters;
    bool apb1 = check_rate(dev, STM32F4_PCLK1, config->max_pclk1_hz, "CFGR.PPRE1", severity);
    bool apb2 = check_rate(dev, STM32F4_PCLK2, config->max_pclk2_hz, "CFGR.PPRE2", severity);
    return apb1 && apb2;
}

static void check_ratings(struct device *dev)
{
    struct state *s = dev->state;
    const struct device *pwr = dev->links[LINK_PWR];
    (void)check_rate(dev, STM32F4_HCLK, stm32_power_ops(pwr)->max_hclk_hz(pwr), "CFGR.HPRE",
                     SEVERITY_ERROR);
    if (check_apb_rates(dev, SEVERITY_WARNING)) {
        s->grace_end_ps = 0;
    } else if (s->grace_end_ps == 0) {
        s->grace_end_ps = machine_now(dev->machine) + APB_GRACE_PS;
    }
    device_send(dev->links[LINK_FLASH], STM32_FLASH_INPUT_HCLK, 0);
}

/* Brings the ready flags, the switch and the tree into line with the control bits. */
static void follow_controls(struct device *dev)
{
    static const uint32_t ready[] = {CR_HSIRDY, CR_HSERDY, CR_PLLRDY, [SW_NONE] = 0};
    struct state *s = dev->state;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        follow_source(dev, source);
    }
    uint32_t wanted = field_get(s->CFGR, CFGR_SW);
    bool switches = wanted != field_get(s->CFGR, CFGR_SWS) && (s->CR & ready[wanted]);
    if (switches) {
        s->CFGR = field_put(s->CFGR, CFGR_SWS, wanted);
    }
    drive_tree(dev);
    if (switches) {
        check_ratings(dev);
    }
}

/* Registers */

/* The enable bits of the sources that the system clock depends on. */
static uint32_t sources_in_use(const struct state *s)
{
    switch (field_get(s->CFGR, CFGR_SWS)) {
    case SW_HSI:
        return CR_HSION;
    case SW_HSE:
        return CR_HSEON;
    default:
        return CR_PLLON | (pll_input_clock(s) == STM32F4_HSE ? CR_HSEON : CR_HSION);
    }
}

static void control_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    s->CR |= sources_in_use(s);
    if (((s->CR ^ access->old) & CR_HSITRIM) && field_get(s->CR, CR_HSITRIM) != HSITRIM_CENTRE) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, "CR.HSITRIM",
                       "trimming is not simulated: HSI keeps its nominal rate");
    }
    follow_controls(dev);
}

static void pll_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    bool changes_input = (s->PLLCFGR ^ access->old) & (PLLCFGR_PLLM | PLLCFGR_PLLSRC);
    if (s->CR & CR_PLLON) {
        stm32_refuse_write(dev, access, "the PLL is on; clear RCC.CR.PLLON first");
    } else if (changes_input && (s->CR & CR_PLLI2SON)) {
        stm32_refuse_write(dev, access, "the I2S PLL is on; clear RCC.CR.PLLI2SON first");
    }
}

static void i2s_pll_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    if (s->CR & CR_PLLI2SON) {
        stm32_refuse_write(dev, access, "the I2S PLL is on; clear RCC.CR.PLLI2SON first");
    }
}

static void configuration_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    follow_controls(dev);
    uint32_t changed = s->CFGR ^ access->old;
    if ((changed & (CFGR_HPRE | CFGR_PPRE1 | CFGR_PPRE2)) && !(changed & CFGR_SWS)) {
        check_ratings(dev);
    }
}

static void interrupts_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    s->CIR &= ~((access->value >> CIR_CLEAR_SHIFT) & CIR_FLAGS);
}

/* The reset, enable and sleep-mode registers are three groups with the same layout. */
static enum stm32_bus bus_of(const struct reg *reg)
{
    uint32_t offset = (reg->offset - BUS_REGISTERS_OFFSET) % BUS_GROUP_BYTES;
    if (offset >= APB_OFFSET) {
        return STM32_APB1 + (offset - APB_OFFSET) / sizeof(uint32_t);
    }
    return STM32_AHB1 + offset / sizeof(uint32_t);
}

static void resets_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    const uint32_t resets[STM32_BUS_COUNT] = {s->AHB1RSTR, s->AHB2RSTR, s->AHB3RSTR, s->APB1RSTR,
                                              s->APB2RSTR};
    enum stm32_bus bus = bus_of(access->reg);
    stm32_gates_hold(dev, bus, resets[bus], resets[bus] ^ access->old);
}

static void follow_enables(struct device *dev, enum stm32_bus bus)
{
    const struct state *s = dev->state;
    const uint32_t enables[STM32_BUS_COUNT] = {s->AHB1ENR, s->AHB2ENR, s->AHB3ENR, s->APB1ENR,
                                               s->APB2ENR};
    const uint32_t in_sleep[STM32_BUS_COUNT] = {s->AHB1LPENR | AHB1ENR_CCMDATARAMEN, s->AHB2LPENR,
                                                s->AHB3LPENR, s->APB1LPENR, s->APB2LPENR};
    stm32_gates_enable(dev, bus, enables[bus]);
    if (enables[bus] & ~in_sleep[bus]) {
        device_finding(dev, FINDING_UNMODELLED, SEVERITY_WARNING, "LPENR",
                       "gating clocks in sleep mode is not simulated: the peripheral runs on");
    }
}

static void enables_written(struct device *dev, const struct reg_access *access)
{
    follow_enables(dev, bus_of(access->reg));
}

static void backup_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (!stm32_allow_backup_write(dev, access, dev->links[LINK_PWR])) {
        return;
    }
    uint32_t selected = field_get(access->old, BDCR_RTCSEL);
    uint32_t wanted = field_get(s->BDCR, BDCR_RTCSEL);
    if (s->BDCR & BDCR_BDRST) {
        s->BDCR = BDCR_BDRST;
        device_reset(dev->links[LINK_RTC], RESET_POWER_ON);
    } else if (selected != RTCSEL_NONE && wanted != selected) {
        s->BDCR = field_put(s->BDCR, BDCR_RTCSEL, selected);
        if (wanted != RTCSEL_NONE) {
            device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_ERROR, "BDCR.RTCSEL",
                           "write ignored: the RTC's clock is chosen already; pulse BDRST first");
        }
    }
    device_hold_in_reset(dev->links[LINK_RTC], s->BDCR & BDCR_BDRST);
    follow_controls(dev);
}

static void status_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (access->value & CSR_RMVF) {
        s->CSR &= CSR_LSION | CSR_LSIRDY;
    }
    follow_controls(dev);
}

/* Events */

static void enter_power_mode(struct device *dev, enum stm32_power_mode mode)
{
    struct state *s = dev->state;
    s->halted = mode == STM32_POWER_STOP || mode == STM32_POWER_STANDBY;
    if (mode != STM32_POWER_RUN) {
        /* The chip will wake on HSI, with the other fast sources off. */
        s->CR = (s->CR | CR_HSION | CR_HSIRDY) & ~(CR_HSEON | CR_PLLON | CR_PLLI2SON);
        s->CFGR &= ~(CFGR_SW | CFGR_SWS);
    }
    if (mode == STM32_POWER_STANDBY) {
        stm32_gates_power_down(dev, dev->links[LINK_PWR]);
    }
}

static void input(struct device *dev, unsigned line, uint32_t value)
{
    struct state *s = dev->state;
    if (line == STM32_RCC_INPUT_POWER_MODE) {
        enter_power_mode(dev, value);
    } else if (line == STM32_RCC_INPUT_FORCE_LSI) {
        s->lsi_forced = true;
    } else {
        check_ratings(dev);
    }
    follow_controls(dev);
}

static void alarm_rang(struct device *dev)
{
    struct state *s = dev->state;
    if (s->grace_end_ps != 0 && s->grace_end_ps <= machine_now(dev->machine)) {
        s->grace_end_ps = 0;
        (void)check_apb_rates(dev, SEVERITY_ERROR);
    }
    follow_controls(dev);
}

/* Every reset but the one that ends standby also pulls the reset pin. */
static uint32_t reset_flags(enum reset_cause cause)
{
    switch (cause) {
    case RESET_SOFTWARE:
        return CSR_PINRSTF | CSR_SFTRSTF;
    case RESET_WATCHDOG:
        return CSR_PINRSTF | CSR_IWDGRSTF;
    case RESET_WAKEUP:
        return 0;
    default:
        return CSR_PINRSTF;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    struct state *s = dev->state;
    s->CSR = (s->CSR & ~CSR_LSION) | reset_flags(cause);
    follow_controls(dev);
    for (enum stm32_bus bus = 0; bus < STM32_BUS_COUNT; bus++) {
        follow_enables(dev, bus);
    }
    device_hold_in_reset(dev->links[LINK_RTC], s->BDCR & BDCR_BDRST);
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    uint64_t next_ps = s->grace_end_ps != 0 ? s->grace_end_ps : NEVER;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (s->ready_ps[source] != 0) {
            next_ps = min_u64(next_ps, s->ready_ps[source]);
        }
    }
    alarm_set(dev, next_ps);
    irq_set(dev, 0, s->CIR & (s->CIR >> CIR_ENABLE_SHIFT) & CIR_FLAGS);
}

DEVICE_MODEL(stm32_rcc_f4, state, STATE, .reset = reset, .update = update, .alarm = alarm_rang,
             .input = input,
             .not_modelled =
                 "clock outputs, the external I2S clock, HSI trimming, spread spectrum, "
                 "clock failure, gating in sleep mode, the gates of CCM and backup SRAM");
