/* The chart of docs/performance.md: a bar for each figure, on a logarithmic scale from QEMU's
 * speed. It has no background, and its colours can be read on a light page and on a dark one. */
#include "tests/bench/report.h"

#include "tests/bench/bench.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_BARS = 32,
    WIDTH = 720,
    PLOT_LEFT = 220,
    PLOT_WIDTH = 440,
    PLOT_TOP = 34,
    ROW_HEIGHT = 20,
    BAR_HEIGHT = 12,
    AXIS_HEIGHT = 22,
    GAP = 6,
};

#define INK "#77808a"
#define MET "#2f81d6"
#define MISSED "#d9730d"

static struct bar {
    const char *name;
    double times;
    double target;
} bars[MAX_BARS];
static int bar_count;

/* In powers of ten. */
struct scale {
    int lowest;
    int highest;
};

void chart_add(const char *name, double times, double target)
{
    if (isfinite(times) && times > 0 && bar_count < MAX_BARS) {
        bars[bar_count++] = (struct bar){name, times, target};
    }
}

static struct scale choose_scale(void)
{
    double lowest = 0;
    double highest = 1;
    for (int i = 0; i < bar_count; i++) {
        lowest = fmin(lowest, floor(log10(bars[i].times)));
        highest = fmax(highest, ceil(log10(fmax(bars[i].times, bars[i].target))));
    }
    return (struct scale){(int)lowest, (int)highest};
}

static double x_of(struct scale scale, double times)
{
    return PLOT_LEFT + PLOT_WIDTH * (log10(times) - scale.lowest) / (scale.highest - scale.lowest);
}

static void draw_axis(FILE *out, struct scale scale, int bottom)
{
    for (int power = scale.lowest; power <= scale.highest; power++) {
        double times = pow(10, power);
        double x = x_of(scale, times);
        fprintf(out, "<path d=\"M%.0f %dV%d\" stroke=\"" INK "\" opacity=\"%s\"/>\n", x, PLOT_TOP,
                bottom, power == 0 ? "1" : ".3");
        fprintf(out, "<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">%g%s</text>\n", x,
                bottom + AXIS_HEIGHT - GAP, times, power == 0 ? " (QEMU)" : "");
    }
}

static void draw_bar(FILE *out, struct scale scale, const struct bar *bar, int row_top)
{
    int top = row_top + (ROW_HEIGHT - BAR_HEIGHT) / 2;
    int baseline = top + BAR_HEIGHT - 1;
    double from = x_of(scale, 1);
    double to = x_of(scale, bar->times);
    double target = x_of(scale, bar->target);
    char times[REPORT_NUMBER_BYTES];
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", PLOT_LEFT - GAP,
            baseline, bar->name);
    fprintf(out, "<path d=\"M%.0f %dH%.0fv%dH%.0f\" fill=\"%s\"/>\n", from, top, to, BAR_HEIGHT,
            from, bar->times >= bar->target ? MET : MISSED);
    fprintf(out, "<path d=\"M%.0f %dv%d\" stroke=\"" INK "\" stroke-width=\"2\"/>\n", target,
            row_top + 1, ROW_HEIGHT - 2);
    fprintf(out, "<text x=\"%.0f\" y=\"%d\">%s</text>\n", fmax(to, target) + GAP, baseline,
            report_format(bar->times, times));
}

void chart_write(const char *path)
{
    FILE *out = fopen(path, "we");
    if (out == NULL) {
        bench_fail("cannot write %s: %s", path, strerror(errno));
    }
    struct scale scale = choose_scale();
    int bottom = PLOT_TOP + bar_count * ROW_HEIGHT;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\" fill=\"" INK "\">\n",
            WIDTH, bottom + AXIS_HEIGHT, WIDTH, bottom + AXIS_HEIGHT);
    fprintf(out,
            "<text x=\"%d\" y=\"%d\"><tspan font-weight=\"bold\">Times as fast as QEMU.</tspan> "
            "A tick marks the target.</text>\n",
            PLOT_LEFT, ROW_HEIGHT);
    draw_axis(out, scale, bottom);
    for (int i = 0; i < bar_count; i++) {
        draw_bar(out, scale, &bars[i], PLOT_TOP + i * ROW_HEIGHT);
    }
    fputs("</svg>\n", out);
    if (fclose(out) != 0) {
        bench_fail("cannot write %s: %s", path, strerror(errno));
    }
}
