#include "format/export.h"

#include "base/text.h"
#include "base/units.h"

#include <csv.h>
#include <string.h>

struct line {
    const char *kind, *name, *device, *hardware, *id;
    enum source source;
    double value;
    const char *unit;
    double limit, spread, flops, bytes, time_s, intensity, rate;
    const char *winner;
};

void export_text(FILE *out, const char *text, char end) {
    char safe[2 * LONG_NAME_SIZE];
    const char first = text[strspn(text, " \t\r\n")];
    TEXT_SET(safe, "%s%s", first && strchr("=+-@", first) ? "'" : "", text);
    if (safe[0])
        csv_fwrite(out, safe, strlen(safe));
    fputc(end, out);
}

void export_number(FILE *out, double value, char end) {
    if (isfinite(value))
        fprintf(out, "%.13g", value);
    fputc(end, out);
}

void export_header(FILE *out) {
    fputs("kind,name,device,hardware,id,source,value,unit,limit,spread,flops,bytes,time_s,"
          "intensity,GFLOP/s,winner\n",
          out);
}

static struct line line_of(const char *kind, const char *name, const char *device,
                           const char *hardware, const char *id, enum source source) {
    return (struct line){kind, name, device, hardware, id,  source, NAN, "",
                         NAN,  NAN,  NAN,    NAN,      NAN, NAN,    NAN, ""};
}

static void put(FILE *out, const struct line *line) {
    const char *const texts[] = {line->kind,     line->name, line->device,
                                 line->hardware, line->id,   source_ids[line->source]};
    const double numbers[] = {line->limit,  line->spread,    line->flops,     line->bytes,
                              line->time_s, line->intensity, line->rate / 1e9};
    for (int i = 0; i < COUNT_OF(texts); i++)
        export_text(out, texts[i], ',');
    export_number(out, line->value, ',');
    export_text(out, line->unit, ',');
    for (int i = 0; i < COUNT_OF(numbers); i++)
        export_number(out, numbers[i], ',');
    export_text(out, line->winner, '\n');
}

void export_machine(FILE *out, const char *name, const struct machine *machine) {
    EACH(device, machine->devices, machine->device_count)
        EACH(ceiling, device->ceilings, device->ceiling_count) {
            struct line line =
                line_of("ceiling", name, device->id, device->name, ceiling->id, ceiling->source);
            line.value = ceiling->value;
            line.unit = ceiling->unit;
            line.limit = ceiling->limit;
            line.spread = ceiling->spread;
            put(out, &line);
        }
}

static void put_runs(FILE *out, const struct result *result) {
    EACH(run, result->runs, result->run_count) {
        struct line line =
            line_of("run", result->name, run->device,
                    (text_is(run->device, "cpu") ? &result->cpu : &result->gpu)->name, run->variant,
                    run->source);
        line.spread = run->spread;
        line.flops = known_or(run->flops, result->flops);
        line.bytes = known_or(run->bytes, result->bytes);
        line.time_s = variant_time_s(run);
        line.intensity = line.flops / line.bytes;
        line.rate = line.flops / line.time_s;
        line.winner = winner_ids[result->winner];
        put(out, &line);
    }
}

static void put_point(FILE *out, const struct result *result) {
    const struct point *point = &result->point;
    struct line line = line_of("point", result->name, point->device,
                               text_is(point->device, "cpu") ? result->cpu.name : result->gpu.name,
                               point->roof, point->source);
    line.flops = result->flops;
    line.bytes = result->bytes;
    line.time_s = point->time_s > 0 ? point->time_s : (double)NAN;
    line.intensity = point->intensity > 0 || result->flops == 0 ? point->intensity : (double)NAN;
    line.rate = point->rate > 0 || result->flops == 0 ? point->rate : (double)NAN;
    put(out, &line);
}

static void put_seconds(FILE *out, const char *kind, const struct result *result, const char *id,
                        double seconds) {
    struct line line = line_of(kind, result->name, "", result->gpu.name, id, SOURCE_MEASURED);
    line.value = seconds;
    line.unit = "s";
    if (seconds > 0)
        put(out, &line);
}

void export_results(FILE *out, const struct results *results) {
    EACH(result, results->results, results->count) {
        const struct run *profile = &result->profile;
        put_runs(out, result);
        if (result_is_point(result))
            put_point(out, result);
        for (int stage = 0; stage < STAGES; stage++) {
            put_seconds(out, "once", result, stage_ids[stage], profile->once.s[stage]);
            put_seconds(out, "loop", result, stage_ids[stage], profile->loop.s[stage]);
        }
        for (int i = 0; i < profile->kernel_count; i++)
            put_seconds(out, "kernel", result, profile->kernels[i].name,
                        profile->kernels[i].time_s);
    }
}
