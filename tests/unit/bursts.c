#include "tests/unit/bursts.h"

#include "source/cupti/lulls.h"
#include "tests/unit/timeline.h"

static struct rhythm rhythm;

struct tracer {
    struct events *events;
    bool in_lull;
    int64_t until_ns; /* When the burst or the lull ends. */
    int64_t heard_ns; /* The end of the last call. */
    struct record beat;
    uint32_t place;
    size_t next_mark, kept_marks;
    struct map places;
};

static void put(struct tracer *tracer, struct record record) {
    lulls_add(tracer->events, &record,
              (struct event){.start_ns = record.start_ns, .place = tracer->place});
}

static void end_beat(struct tracer *tracer, int64_t end_ns, int64_t next_ns) {
    tracer->beat.end_ns = end_ns;
    if (tracer->in_lull)
        put(tracer, tracer->beat);
    tracer->beat = (struct record){.start_ns = next_ns, .kind = RECORD_BEAT};
}

/* Those in a lull are only counted. */
static void pass_marks(struct tracer *tracer, int64_t until_ns) {
    struct event_list *marks = &tracer->events->marks;
    for (; tracer->next_mark < marks->count && marks->at[tracer->next_mark].start_ns <= until_ns;
         tracer->next_mark++) {
        const struct event mark = marks->at[tracer->next_mark];
        if (tracer->in_lull && mark.site + 1 == tracer->events->process_count)
            tracer->beat.lane++;
        else
            marks->at[tracer->kept_marks++] = mark;
    }
}

static void hear(struct tracer *tracer, const struct event *call) {
    const bool is_new = (*map_at(&tracer->places, call->place, 0))++ == 0;
    const int64_t now_ns = call->start_ns;
    pass_marks(tracer, now_ns);
    if (now_ns - tracer->heard_ns > rhythm.pause_ns)
        end_beat(tracer, tracer->heard_ns, now_ns);
    if (is_new || (tracer->in_lull && now_ns > tracer->until_ns)) {
        end_beat(tracer, now_ns, now_ns);
        tracer->in_lull = false;
        tracer->until_ns = now_ns + (is_new ? rhythm.first_burst_ns : rhythm.burst_ns);
    } else if (now_ns > tracer->until_ns) {
        end_beat(tracer, now_ns, now_ns);
        put(tracer, (struct record){.value = (uint64_t)rhythm.pause_ns,
                                    .start_ns = now_ns,
                                    .end_ns = now_ns,
                                    .correlation = call->correlation,
                                    .kind = RECORD_LULL});
        tracer->in_lull = true;
        tracer->until_ns = now_ns + rhythm.lull_ns;
    }
    tracer->place = call->place;
    if (now_ns > tracer->beat.start_ns + rhythm.beat_ns)
        end_beat(tracer, now_ns, now_ns);
    tracer->beat.value++;
    tracer->heard_ns = event_end_ns(call);
}

static void cut(struct events *events) {
    const struct process *process = &events->processes[events->process_count - 1];
    const struct event_list calls = events->calls;
    const struct event_list work = events->work;
    struct tracer tracer = {.events = events};
    events->calls.count = process->first_call;
    events->work.count = process->first_work;
    for (size_t call = process->first_call, done = process->first_work; call < calls.count;
         call++) {
        hear(&tracer, &calls.at[call]);
        for (; done < work.count && work.at[done].correlation == calls.at[call].correlation; done++)
            if (!tracer.in_lull)
                work.at[events->work.count++] = work.at[done];
        if (!tracer.in_lull)
            calls.at[events->calls.count++] = calls.at[call];
    }
    pass_marks(&tracer, INT64_MAX);
    end_beat(&tracer, tracer.heard_ns, 0);
    events->marks.count = tracer.kept_marks;
    lulls_bound(events);
    map_free(&tracer.places);
}

void program_is_recorded_in_bursts(struct rhythm wanted) {
    rhythm = wanted;
    program_is_cut_by(cut);
}
