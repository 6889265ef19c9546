/*
 * The real-time clock of the STM32F4 (RM0090 chapter 26). The stored state is that of `base_tick`,
 * and a read works out the present from it. The alarm is set only for a handshake, an enabled
 * interrupt or a watch (registers.h). The whole block lies in the backup domain.
 */
#include "sim/core/clock.h"
#include "sim/core/machine.h"
#include "sim/devices/stm32/calendar.h"
#include "sim/devices/stm32/ports.h"
#include "sim/devices/stm32/registers.h"
#include "sim/devices/stm32/rtc_v2_fields.h"
#include "sim/devices/stm32/stm32.h"

enum {
    LINK_PWR,
    LINK_EXTI,
};

/* In the order of their enables and flags. */
enum event {
    EVENT_ALARM_A,
    EVENT_ALARM_B,
    EVENT_WAKE_UP,
    EVENT_COUNT,
};

/* What the firmware has lately been reading. */
enum {
    WATCH_FLAGS = 1 << 0,
    WATCH_CALENDAR = 1 << 1,
};

enum {
    FIRST_KEY = 0xca,
    SECOND_KEY = 0x53,
    UNLOCKED = 2,        /* keys */
    HANDSHAKE_TICKS = 2, /* for a change to cross between the bus's clock and the RTC's */
    BACKUP_REGISTERS = 20,
    WUCKSEL_SECONDS = 4, /* below this, RTCCLK divided by 16, 8, 4 or 2 */
    WUCKSEL_LONG = 6,    /* seconds, with 2^16 added to the count */
    ISR_EVENTS = ISR_ALRAF | ISR_ALRBF | ISR_WUTF | ISR_TSF | ISR_TSOVF | ISR_TAMP1F | ISR_TAMP2F,
    ISR_WRITE_FLAGS = ISR_ALRAWF | ISR_ALRBWF | ISR_WUTWF,
    ISR_HANDSHAKES = ISR_WRITE_FLAGS | ISR_RSF | ISR_INITF,
    CR_UNMODELLED = CR_REFCKON | CR_DCE | CR_TSE | CR_OSEL | CR_COE,
};

#define KEPT .retained = true
#define STATE(REG, REGS, VAR, VARS)                                                                \
    REG(TR, 0x00, KEPT, .rw = ALL_FIELDS(TR), .peek = time_now, .read = time_read,                 \
        .written = calendar_written, NAMED(TR))                                                    \
    REG(DR, 0x04, KEPT, .reset = 0x2101, .rw = ALL_FIELDS(DR), .peek = date_now,                   \
        .read = date_read, .written = calendar_written, NAMED(DR))                                 \
    REG(CR, 0x08, KEPT, .rw = ALL_FIELDS(CR) & ~(CR_ADD1H | CR_SUB1H),                             \
        .unmodelled = CR_UNMODELLED, .written = control_written, NAMED(CR))                        \
    REG(ISR, 0x0c, KEPT, .reset = ISR_WRITE_FLAGS, .rw = ISR_INIT, .w0c = ISR_EVENTS | ISR_RSF,    \
        .peek = status_now, .read = status_read, .written = status_written, NAMED(ISR))            \
    REG(PRER, 0x10, KEPT, .reset = 0x007f00ff, .rw = ALL_FIELDS(PRER),                             \
        .written = calendar_written, NAMED(PRER))                                                  \
    REG(WUTR, 0x14, KEPT, .reset = UINT16_MAX, .rw = UINT16_MAX, .written = wake_up_written)       \
    REG(CALIBR, 0x18, KEPT, .rw = ALL_FIELDS(CALIBR), .written = calendar_written, NAMED(CALIBR))  \
    REG(ALRMAR, 0x1c, KEPT, .rw = ALL_FIELDS(ALRM), .written = alarm_a_written, NAMED(ALRM))       \
    REG(ALRMBR, 0x20, KEPT, .rw = ALL_FIELDS(ALRM), .written = alarm_b_written, NAMED(ALRM))       \
    REG(WPR, 0x24, .written = key_written)                                                         \
    REG(SSR, 0x28, KEPT, .peek = subseconds_now, .read = subseconds_read)                          \
    REG(SHIFTR, 0x2c, .written = shift_written, NAMED(SHIFTR))                                     \
    REG(TSTR, 0x30, NAMED(TR))                                                                     \
    REG(TSDR, 0x34, NAMED(DR))                                                                     \
    REG(TSSSR, 0x38, .reset = 0)                                                                   \
    REG(CALR, 0x3c, KEPT, .rw = ALL_FIELDS(CALR), .unmodelled = CALR_CALM | CALR_CALP,             \
        .written = calibration_written, NAMED(CALR))                                               \
    REG(TAFCR, 0x40, KEPT, .rw = ALL_FIELDS(TAFCR), .unmodelled = TAFCR_TAMP1E | TAFCR_TAMP2E,     \
        .written = unkeyed_written, NAMED(TAFCR))                                                  \
    REG(ALRMASSR, 0x44, KEPT, .rw = ALL_FIELDS(ALRMSS), .written = alarm_a_written, NAMED(ALRMSS)) \
    REG(ALRMBSSR, 0x48, KEPT, .rw = ALL_FIELDS(ALRMSS), .written = alarm_b_written, NAMED(ALRMSS)) \
    REGS(BKPR, 0x50, BACKUP_REGISTERS, KEPT, .rw = UINT32_MAX, .written = unkeyed_written)         \
    VAR(uint8_t, keys, KEPT) /* of the unlock sequence, so far */                                  \
    VAR(uint64_t, base_tick, KEPT)                                                                 \
    VAR(uint32_t, prescaler_count, KEPT)          /* ticks since SSR last moved */                 \
    VAR(uint32_t, wake_up_left, KEPT)             /* periods of its clock */                       \
    VARS(uint64_t, event_tick, EVENT_COUNT, KEPT) /* when each flag that is clear rises */         \
    VAR(uint64_t, handshake_tick, KEPT)                                                            \
    VAR(uint8_t, watches)                                                                          \
    VAR(uint64_t, watch_end_ps)                                                                    \
    /* Reading SSR or TR holds the higher registers still until DR is read. */                     \
    VAR(bool, time_held)                                                                           \
    VAR(bool, date_held)                                                                           \
    VAR(uint32_t, held_time)                                                                       \
    VAR(uint32_t, held_date)
DEVICE_STATE(state, STATE);

/* Counting. A step is one count of SSR. */

/* The counters at some tick. */
struct moment {
    struct calendar calendar;
    uint32_t subseconds;
    uint32_t prescaler_count;
    uint64_t seconds_passed; /* since `base_tick` */
};

static uint64_t step_ticks(const struct state *s)
{
    return field_get(s->PRER, PRER_PREDIV_A) + 1;
}

static uint64_t second_steps(const struct state *s)
{
    return field_get(s->PRER, PRER_PREDIV_S) + 1;
}

static bool is_counting(const struct state *s)
{
    return !(s->ISR & ISR_INIT);
}

static struct calendar stored_calendar(const struct state *s)
{
    return (struct calendar){s->TR, s->DR, s->CR & CR_FMT};
}

static void store_calendar(struct state *s, const struct calendar *calendar)
{
    s->TR = calendar->time;
    s->DR = calendar->date;
}

static struct moment present(const struct device *dev)
{
    const struct state *s = dev->state;
    struct moment moment = {stored_calendar(s), s->SSR, s->prescaler_count, 0};
    if (!is_counting(s)) {
        return moment;
    }
    uint64_t ticks = device_ticks(dev) - s->base_tick + s->prescaler_count;
    uint64_t steps = ticks / step_ticks(s);
    moment.prescaler_count = (uint32_t)(ticks % step_ticks(s));
    if (steps <= s->SSR) {
        moment.subseconds -= (uint32_t)steps;
        return moment;
    }
    steps -= s->SSR + 1;
    moment.subseconds = (uint32_t)(second_steps(s) - 1 - steps % second_steps(s));
    moment.seconds_passed = 1 + steps / second_steps(s);
    calendar_advance(&moment.calendar, moment.seconds_passed);
    return moment;
}

static uint64_t tick_of_step(const struct state *s, uint64_t steps)
{
    return is_counting(s) ? s->base_tick + steps * step_ticks(s) - s->prescaler_count : NEVER;
}

/* The steps until the calendar has moved `seconds` times, which is at least once. */
static uint64_t steps_to_second(const struct state *s, uint64_t seconds)
{
    return s->SSR + 1 + (seconds - 1) * second_steps(s);
}

/* Alarms and the wake-up timer */

/* The steps from an SSR of `subseconds` down to the alarm's, or NEVER if the second ends first. */
static uint64_t steps_to_subseconds(uint32_t subseconds, uint32_t alarm)
{
    uint32_t compared = (1U << field_get(alarm, ALRMSS_MASKSS)) - 1;
    uint32_t steps = (subseconds - alarm) & compared;
    return steps <= subseconds ? steps : NEVER;
}

static uint64_t alarm_tick(const struct state *s, uint32_t alarm, uint32_t subsecond_alarm)
{
    struct calendar calendar = stored_calendar(s);
    if ((subsecond_alarm & ALRMSS_MASKSS) && s->SSR > 0) {
        uint64_t steps = steps_to_subseconds(s->SSR - 1, subsecond_alarm);
        if (steps != NEVER && calendar_seconds_to_alarm(&calendar, alarm, 0) == 0) {
            return tick_of_step(s, 1 + steps);
        }
    }
    uint64_t seconds = calendar_seconds_to_alarm(&calendar, alarm, 1);
    uint64_t steps = steps_to_subseconds(field_get(s->PRER, PRER_PREDIV_S), subsecond_alarm);
    if (seconds == NEVER || steps == NEVER) {
        return NEVER;
    }
    return tick_of_step(s, steps_to_second(s, seconds) + steps);
}

static uint32_t wake_up_period(const struct state *s)
{
    return s->WUTR + 1 + (field_get(s->CR, CR_WUCKSEL) >= WUCKSEL_LONG ? 1U << 16 : 0);
}

/* 0 if the wake-up timer counts seconds. */
static uint32_t wake_up_divider(const struct state *s)
{
    uint32_t selected = field_get(s->CR, CR_WUCKSEL);
    return selected < WUCKSEL_SECONDS ? 16U >> selected : 0;
}

static uint64_t wake_up_tick(const struct state *s)
{
    uint32_t divider = wake_up_divider(s);
    if (divider == 0) {
        return tick_of_step(s, steps_to_second(s, s->wake_up_left));
    }
    return (s->base_tick / divider + s->wake_up_left) * divider;
}

static void count_wake_up(struct state *s, uint64_t tick, uint64_t seconds)
{
    uint32_t divider = wake_up_divider(s);
    uint64_t counts = divider == 0 ? seconds : tick / divider - s->base_tick / divider;
    if (counts < s->wake_up_left) {
        s->wake_up_left -= (uint32_t)counts;
    } else {
        s->wake_up_left = wake_up_period(s) - (counts - s->wake_up_left) % wake_up_period(s);
    }
}

static uint32_t events_by(const struct state *s, uint64_t tick)
{
    uint32_t flags = 0;
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        flags |= s->event_tick[event] <= tick ? (uint32_t)ISR_ALRAF << event : 0;
    }
    return flags;
}

static void plan_events(struct state *s)
{
    /* Each enable in CR has the same place as its flag in ISR. */
    uint32_t awaited = s->CR & ~s->ISR;
    s->event_tick[EVENT_ALARM_A] =
        awaited & CR_ALRAE ? alarm_tick(s, s->ALRMAR, s->ALRMASSR) : NEVER;
    s->event_tick[EVENT_ALARM_B] =
        awaited & CR_ALRBE ? alarm_tick(s, s->ALRMBR, s->ALRMBSSR) : NEVER;
    s->event_tick[EVENT_WAKE_UP] = awaited & CR_WUTE ? wake_up_tick(s) : NEVER;
}

/* Keeping the stored state current */

/* The flags of ISR that acknowledge the present settings. */
static uint32_t handshakes(const struct state *s)
{
    uint32_t flags = field_get(~s->CR, CR_ALRAE | CR_ALRBE | CR_WUTE);
    if (s->ISR & ISR_INIT) {
        return flags | ISR_INITF;
    }
    return s->CR & CR_BYPSHAD ? flags : flags | ISR_RSF;
}

static void catch_up(struct device *dev)
{
    struct state *s = dev->state;
    uint64_t tick = device_ticks(dev);
    struct moment moment = present(dev);
    if (s->CR & CR_WUTE) {
        count_wake_up(s, tick, moment.seconds_passed);
    }
    store_calendar(s, &moment.calendar);
    s->SSR = moment.subseconds;
    s->prescaler_count = moment.prescaler_count;
    s->base_tick = tick;
    s->ISR |= events_by(s, tick) | (tick >= s->handshake_tick ? handshakes(s) : 0);
    if (tick >= s->handshake_tick) {
        s->handshake_tick = NEVER;
    }
}

/* Follows catch_up and any change of settings. A handshake falls at once, and rises late. */
static void look_ahead(struct state *s)
{
    s->ISR &= ~ISR_HANDSHAKES | handshakes(s);
    if ((handshakes(s) & ~s->ISR) && s->handshake_tick == NEVER) {
        s->handshake_tick = s->base_tick + HANDSHAKE_TICKS;
    }
    plan_events(s);
}

static void refresh(struct device *dev)
{
    catch_up(dev);
    look_ahead(dev->state);
}

/* Reads */

static uint64_t next_event_tick(const struct state *s)
{
    return min_u64(s->event_tick[EVENT_WAKE_UP],
                   min_u64(s->event_tick[EVENT_ALARM_A], s->event_tick[EVENT_ALARM_B]));
}

static bool is_clocked(const struct device *dev)
{
    return clock_hz(dev->machine, dev->config->clocks[0]) != 0;
}

static struct calendar calendar_now(const struct device *dev)
{
    const struct state *s = dev->state;
    return s->watches & WATCH_CALENDAR ? stored_calendar(s) : present(dev).calendar;
}

static uint32_t time_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    return s->time_held ? s->held_time : calendar_now(dev).time;
}

static uint32_t date_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    return s->date_held ? s->held_date : calendar_now(dev).date;
}

static uint32_t subseconds_now(const struct device *dev, unsigned index)
{
    (void)index;
    return present(dev).subseconds;
}

static bool flags_are_current(const struct state *s)
{
    return (s->watches & WATCH_FLAGS) || next_event_tick(s) == NEVER;
}

static uint32_t status_now(const struct device *dev, unsigned index)
{
    (void)index;
    const struct state *s = dev->state;
    uint32_t flags = s->ISR | (s->DR & (DR_YT | DR_YU) ? ISR_INITS : 0);
    return flags_are_current(s) ? flags : flags | events_by(s, device_ticks(dev));
}

static void start_watch(struct device *dev, unsigned watch)
{
    struct state *s = dev->state;
    if (!(s->watches & watch)) {
        refresh(dev);
        s->watches |= watch;
        s->watch_end_ps = machine_now(dev->machine) + STM32_WATCH_PS;
    }
}

static void status_read(struct device *dev, const struct reg_access *access)
{
    (void)access;
    if (!flags_are_current(dev->state)) {
        start_watch(dev, WATCH_FLAGS);
    }
}

static bool has_shadows(const struct state *s)
{
    return !(s->CR & CR_BYPSHAD) && is_counting(s);
}

static void time_read(struct device *dev, const struct reg_access *access)
{
    (void)access;
    struct state *s = dev->state;
    start_watch(dev, WATCH_CALENDAR);
    if (has_shadows(s) && !s->date_held) {
        s->date_held = true;
        s->held_date = s->DR;
    }
}

static void subseconds_read(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    time_read(dev, access);
    if (has_shadows(s) && !s->time_held) {
        s->time_held = true;
        s->held_time = s->TR;
    }
}

static void release_shadows(struct state *s)
{
    s->time_held = false;
    s->date_held = false;
}

static void date_read(struct device *dev, const struct reg_access *access)
{
    (void)access;
    release_shadows(dev->state);
}

/* Writes. The time up to a write passes under the old settings. */

static void unkeyed_written(struct device *dev, const struct reg_access *access)
{
    (void)stm32_allow_backup_write(dev, access, dev->links[LINK_PWR]);
}

static void key_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (!stm32_allow_backup_write(dev, access, dev->links[LINK_PWR])) {
        return;
    }
    uint8_t key = (uint8_t)access->value;
    s->keys = key == SECOND_KEY && s->keys == 1 ? UNLOCKED : key == FIRST_KEY;
}

/* Makes the write, unless a protection or `obstacle`, if not NULL, is in its way. */
static bool apply(struct device *dev, const struct reg_access *access, const char *obstacle)
{
    struct state *s = dev->state;
    if (!stm32_allow_backup_write(dev, access, dev->links[LINK_PWR])) {
        return false;
    }
    if (s->keys != UNLOCKED) {
        obstacle = "write 0xCA, then 0x53, to RTC.WPR first";
    }
    if (obstacle != NULL) {
        stm32_refuse_write(dev, access, obstacle);
        return false;
    }
    stm32_undo_write(dev, access);
    catch_up(dev);
    stm32_redo_write(dev, access, UINT32_MAX);
    return true;
}

static void calendar_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    (void)apply(dev, access,
                s->ISR & ISR_INITF ? NULL : "set RTC.ISR.INIT and wait for INITF first");
}

static void alarm_a_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    (void)apply(dev, access,
                (s->CR & CR_ALRAE) && is_counting(s) ? "clear RTC.CR.ALRAE first" : NULL);
}

static void alarm_b_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    (void)apply(dev, access,
                (s->CR & CR_ALRBE) && is_counting(s) ? "clear RTC.CR.ALRBE first" : NULL);
}

static void wake_up_written(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    (void)apply(dev, access, s->CR & CR_WUTE ? "clear RTC.CR.WUTE first" : NULL);
}

static void calibration_written(struct device *dev, const struct reg_access *access)
{
    (void)apply(dev, access, NULL);
}

static void control_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (!apply(dev, access, NULL)) {
        return;
    }
    if (s->CR & ~access->old & CR_WUTE) {
        s->wake_up_left = wake_up_period(s);
    }
    if ((access->value & (CR_ADD1H | CR_SUB1H)) && is_counting(s)) {
        struct calendar calendar = stored_calendar(s);
        calendar_shift_hour(&calendar, access->value & CR_ADD1H);
        store_calendar(s, &calendar);
    }
    if (!has_shadows(s)) {
        release_shadows(s);
    }
    look_ahead(s);
}

static void shift_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (!apply(dev, access, NULL)) {
        return;
    }
    struct calendar calendar = stored_calendar(s);
    calendar_advance(&calendar, field_get(access->value, SHIFTR_ADD1S));
    store_calendar(s, &calendar);
    s->SSR = (s->SSR + field_get(access->value, SHIFTR_SUBFS)) & UINT16_MAX;
    s->ISR &= ~ISR_RSF;
    look_ahead(s);
}

/* Explains why INITF will not answer a request for initialisation. Drivers that clear a flag by
 * writing ones to the other bits set INIT without meaning to, so these are only warnings. */
static void check_init_request(struct device *dev, const struct reg_access *access)
{
    const struct state *s = dev->state;
    if (!(access->value & ~access->old & ISR_INIT)) {
        return;
    }
    bool clears_a_flag = ~access->value & access->old & ISR_EVENTS;
    if (s->keys != UNLOCKED && !clears_a_flag) {
        device_finding(dev, FINDING_WRITE_IGNORED, SEVERITY_WARNING, "ISR.INIT",
                       "write ignored: write 0xCA, then 0x53, to RTC.WPR first");
    } else if (s->keys == UNLOCKED && !is_clocked(dev)) {
        device_finding(dev, FINDING_CLOCK_GATED, SEVERITY_WARNING, "ISR.INIT",
                       "INITF cannot rise without RTCCLK: start an oscillator, and set "
                       "RCC.BDCR.RTCSEL and RTCEN");
    }
}

/* The event flags need no key. */
static void status_written(struct device *dev, const struct reg_access *access)
{
    struct state *s = dev->state;
    if (!stm32_allow_backup_write(dev, access, dev->links[LINK_PWR])) {
        return;
    }
    check_init_request(dev, access);
    stm32_undo_write(dev, access);
    catch_up(dev);
    stm32_redo_write(dev, access, s->keys == UNLOCKED ? UINT32_MAX : ISR_EVENTS);
    if ((s->ISR ^ access->old) & ISR_INIT) {
        s->SSR = field_get(s->PRER, PRER_PREDIV_S);
        s->prescaler_count = 0;
        release_shadows(s);
    }
    look_ahead(s);
}

/* Events */

static void alarm_rang(struct device *dev)
{
    struct state *s = dev->state;
    refresh(dev);
    if (machine_now(dev->machine) >= s->watch_end_ps) {
        s->watches = 0;
    }
}

static void reset(struct device *dev, enum reset_cause cause)
{
    struct state *s = dev->state;
    if (cause == RESET_POWER_ON) {
        s->base_tick = device_ticks(dev);
        s->handshake_tick = NEVER;
        plan_events(s);
    }
    catch_up(dev);
    s->ISR &= ~(ISR_RSF | ISR_INIT);
    look_ahead(s);
}

static uint64_t alarm_time(const struct device *dev)
{
    const struct state *s = dev->state;
    uint64_t watched_tick = s->watches & WATCH_FLAGS ? next_event_tick(s) : NEVER;
    if (s->watches & WATCH_CALENDAR) {
        watched_tick = min_u64(watched_tick, tick_of_step(s, steps_to_second(s, 1)));
    }
    uint64_t tick = min_u64(watched_tick, s->handshake_tick);
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        if (s->CR & (CR_ALRAIE << event)) {
            tick = min_u64(tick, s->event_tick[event]);
        }
    }
    uint64_t time_ps = clock_time_of(dev->machine, dev->config->clocks[0], tick);
    return watched_tick != NEVER && is_clocked(dev) ? min_u64(time_ps, s->watch_end_ps) : time_ps;
}

static void update(struct device *dev)
{
    const struct state *s = dev->state;
    const struct stm32_rtc_config *config = dev->config->parameters;
    bool alarm = ((s->ISR & ISR_ALRAF) && (s->CR & CR_ALRAIE)) ||
                 ((s->ISR & ISR_ALRBF) && (s->CR & CR_ALRBIE));
    bool wake_up = (s->ISR & ISR_WUTF) && (s->CR & CR_WUTIE);
    device_send(dev->links[LINK_EXTI], config->alarm_line, alarm);
    device_send(dev->links[LINK_EXTI], config->wake_up_line, wake_up);
    device_send(dev->links[LINK_PWR], STM32_PWR_INPUT_RTC, alarm || wake_up);
    alarm_set(dev, alarm_time(dev));
}

DEVICE_MODEL(stm32_rtc_v2, state, STATE, .reset = reset, .update = update, .alarm = alarm_rang,
             .not_modelled = "calibration, the reference clock, time stamps, tamper detection, the "
                             "output pin");
