/* One pass over a process's scopes and calls in order of time, with a stack for each thread. */
#include "source/capture/scopes.h"

#include "base/text.h"
#include "record/marks.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 512, LONGEST_RANGES = 512 };

/* A live trace samples the host, and so does this, at most so often and so many times. */
enum { SAMPLE_NS = 100000, MOST_SAMPLES = 100000 };

/* An operator that takes this long and launches nothing computes on the CPU. */
enum { COMPUTING_NS = 200000 };

/* A scope, with all that it has from those around it. */
struct open_scope {
    const struct scope *scope;
    uint32_t stack;   /* In a backward pass, only its part below the node. */
    uint32_t forward; /* The place of that node's forward operator, or 0. */
    bool is_backward;
    const char *operator_name, *ranges, *range;
    enum activity activity;          /* That its ranges show. */
    unsigned signs;                  /* Likewise. */
    int operator_at, convolution_at; /* In the stack, from 1; or 0. */
    uint32_t operation;
    bool has_launched;
};

struct thread {
    struct open_scope *stack;
    int depth, room;
    bool has_scopes;
    size_t next_call; /* Its first that is still to come, from 1; or 0. */
};

struct pass {
    struct capture *capture;
    struct event *calls, *work;
    size_t call_count, work_count, next_scope;
    uint32_t *later_calls; /* For each, the next of its thread, from 1. */
    struct thread *threads;
    uint16_t *callers; /* The lanes that make calls. */
    int caller_count;
    struct map forwards, site_numbers;
    struct call_site *sites;
    size_t site_count;
    struct operating operating;
};

static int by_nesting(const void *a, const void *b) {
    const struct scope *left = a;
    const struct scope *right = b;
    if (left->start_ns != right->start_ns)
        return left->start_ns > right->start_ns ? 1 : -1;
    if (left->end_ns != right->end_ns)
        return left->end_ns < right->end_ns ? 1 : -1;
    return left->kind != right->kind ? left->kind - right->kind
                                     : (left->link > right->link) - (left->link < right->link);
}

static int by_start(const void *a, const void *b) {
    const struct event *left = a;
    const struct event *right = b;
    return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

static const struct call_site *site_of(struct pass *pass, uint32_t stack) {
    uint32_t *number = map_at(&pass->site_numbers, stack, 0);
    if (*number == 0 || !pass->sites) {
        *APPEND(pass->sites, pass->site_count) = stacks_call_site(&pass->capture->stacks, stack);
        *number = (uint32_t)pass->site_count;
    }
    return &pass->sites[*number - 1];
}

static enum activity activity_of(struct pass *pass, const struct open_scope *open) {
    return open->activity != ACTIVITY_OWN ? open->activity : site_of(pass, open->stack)->activity;
}

static struct place place_of(struct pass *pass, const struct open_scope *open) {
    const struct call_site *site = site_of(pass, open->stack);
    const struct place *forward = events_place(pass->capture->events, open->forward);
    struct place place = {.where = open->is_backward ? where_in_backward(site, &forward->where)
                                                     : site->where,
                          .ranges = open->ranges,
                          .is_backward = open->is_backward};
    place.where.operator_name = open->operator_name;
    place.where.range = open->range;
    place.where.signs |= open->signs;
    return place;
}

static void enter_range(const char *name, struct open_scope *open) {
    if (strstr(name, "DataLoader")) {
        open->activity = strstr(name, "MultiProcess") ? ACTIVITY_AWAITING_LOADER : ACTIVITY_LOADING;
        open->signs |= SIGN_LOADER;
    } else if (strstr(name, "dynamo_timed")) {
        open->activity = ACTIVITY_COMPILING;
    }
    open->signs |= mark_kind_of(name) == MARK_OPTIMIZER ? SIGN_OPTIMIZER : 0;
    if (strlen(open->ranges) + strlen(name) < LONGEST_RANGES)
        open->ranges = string_of("%s%s\t", open->ranges, name);
    open->range = name;
}

/* A node of a backward pass has the line, the module and the ranges of its forward operator. A
 * checkpoint may run that operator inside the backward pass. */
static void enter_operator(struct pass *pass, struct open_scope *open, int depth) {
    const struct scope *scope = open->scope;
    struct events *events = pass->capture->events;
    uint32_t *forward =
        scope->sequence ? map_at(&pass->forwards, scope->sequence, 0) : &(uint32_t){0};
    if (scope->kind == SCOPE_BACKWARD && *forward) {
        open->stack = 0;
        open->forward = *forward;
        open->ranges = events_place(events, *forward)->ranges;
        open->range = events_place(events, *forward)->where.range;
    } else if (scope->sequence && scope->kind == SCOPE_OPERATOR &&
               (!open->is_backward ||
                stacks_module(&pass->capture->stacks, open->stack).class_name)) {
        *forward = events_add_place(events, place_of(pass, open));
    }
    if (scope->kind == SCOPE_BACKWARD || !open->is_backward)
        open->operator_name = scope->name;
    open->is_backward |= scope->kind == SCOPE_BACKWARD;
    if (scope->kind == SCOPE_OPERATOR &&
        (strstr(scope->name, "::") || text_starts(scope->name, "triton")))
        open->operator_at = depth;
    if (text_is(scope->name, "aten::convolution") || text_is(scope->name, "aten::_convolution") ||
        text_ends(scope->name, "convolution_backward"))
        open->convolution_at = depth;
}

static struct open_scope *top_at(struct thread *thread, int64_t ns) {
    while (thread->depth > 0 && thread->stack[thread->depth - 1].scope->end_ns <= ns)
        thread->depth--;
    return thread->depth > 0 ? &thread->stack[thread->depth - 1] : NULL;
}

static void enter(struct pass *pass, const struct scope *scope) {
    struct events *events = pass->capture->events;
    struct thread *thread = &pass->threads[scope->lane];
    const struct open_scope *around = top_at(thread, scope->start_ns);
    struct open_scope open =
        around ? *around : (struct open_scope){.operator_name = "", .ranges = "", .range = ""};
    if (thread->depth == DEEPEST || events->place_count >= MOST_PLACES / 4)
        return;
    open.scope = scope;
    open.has_launched = false;
    if (scope->kind == SCOPE_FRAME)
        open.stack = capture_frame(pass->capture, open.stack, scope->name);
    else if (scope->stack)
        open.stack = scope->stack;
    if (scope->kind == SCOPE_RANGE)
        enter_range(scope->name, &open);
    else if (scope->kind >= SCOPE_BACKWARD)
        enter_operator(pass, &open, thread->depth + 1);
    if (scope->kind == SCOPE_RANGE || scope->kind == SCOPE_STEP)
        *APPEND(events->marks.at, events->marks.count) =
            (struct event){.start_ns = scope->start_ns,
                           .site = (uint32_t)events->process_count - 1,
                           .stage = (uint8_t)mark_kind_of(scope->name),
                           .place = events_add_place(events, place_of(pass, &open))};
    if (thread->depth == thread->room)
        APPEND(thread->stack, thread->room)->scope = NULL;
    thread->stack[thread->depth++] = open;
}

static void advance(struct pass *pass, int64_t ns) {
    const struct capture *capture = pass->capture;
    while (capture->scopes && pass->next_scope < capture->scope_count &&
           capture->scopes[pass->next_scope].start_ns <= ns)
        enter(pass, &capture->scopes[pass->next_scope++]);
}

/* The work is in order of correlation. A graph's replay has several kernels. */
static bool launches_one_kernel(const struct pass *pass, const struct event *call) {
    size_t low = 0;
    for (size_t high = pass->work_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (pass->work[middle].correlation < call->correlation)
            low = middle + 1;
        else
            high = middle;
    }
    return call->stage == STAGE_LAUNCH && low < pass->work_count &&
           pass->work[low].stage == STAGE_KERNEL &&
           pass->work[low].correlation == call->correlation &&
           (low + 1 == pass->work_count || pass->work[low + 1].correlation != call->correlation);
}

/* A convolution's arguments are in the same order only at the top of its nest of operators. */
static void add_operation(struct pass *pass, struct thread *thread, const struct open_scope *top,
                          struct place *place) {
    struct open_scope *inner = &thread->stack[top->operator_at - 1];
    struct open_scope *outer = top->convolution_at && strstr(inner->scope->name, "conv")
                                   ? &thread->stack[top->convolution_at - 1]
                                   : inner;
    struct open_scope *call =
        text_ends(outer->scope->name, "_convolution_backward") ? inner : outer;
    if (!call->has_launched)
        call->operation = operating_find(&pass->operating, call->scope, outer->scope);
    place->operation = call->operation;
    place->continues = call->has_launched && call->operation;
    call->has_launched = true;
}

static void place_call(struct pass *pass, size_t index) {
    struct event *call = &pass->calls[index];
    struct thread *thread = &pass->threads[call->lane];
    const struct open_scope *top = top_at(thread, call->start_ns);
    thread->next_call = pass->later_calls[index];
    call->place = 0;
    if (!top)
        return;
    struct place place = place_of(pass, top);
    place.compiles = activity_of(pass, top) == ACTIVITY_COMPILING;
    if (top->operator_at && launches_one_kernel(pass, call))
        add_operation(pass, thread, top, &place);
    call->place = events_add_place(pass->capture->events, place);
}

/* While a backward pass runs, the main thread only waits for it. That time, like any in an operator
 * that launches, is what launching costs. */
static void sample(struct pass *pass, int64_t ns, int64_t period_ns) {
    struct events *events = pass->capture->events;
    const struct open_scope *chosen = NULL;
    for (int i = 0; i < pass->caller_count; i++) {
        const struct open_scope *top = top_at(&pass->threads[pass->callers[i]], ns);
        chosen = top && (!chosen || top->is_backward) ? top : chosen;
    }
    if (!chosen)
        return;
    const struct scope *scope = chosen->scope;
    const enum activity activity = activity_of(pass, chosen);
    const size_t next_call = pass->threads[scope->lane].next_call;
    const bool computes = activity == ACTIVITY_OWN && scope->kind == SCOPE_OPERATOR &&
                          text_starts(scope->name, "aten::") && !chosen->has_launched &&
                          scope->end_ns - scope->start_ns > COMPUTING_NS &&
                          (!next_call || pass->calls[next_call - 1].start_ns >= scope->end_ns);
    const bool dispatches = activity == ACTIVITY_OWN && scope->kind >= SCOPE_BACKWARD;
    struct place place = place_of(pass, chosen);
    if (!has_text(place.where.file))
        place.where.function = computes || !has_text(place.where.range) ? place.where.operator_name
                                                                        : place.where.range;
    *APPEND(events->samples.at, events->samples.count) =
        (struct event){ns, (float)period_ns,
                       .stage = (uint8_t)(computes     ? ACTIVITY_OPERATOR
                                          : dispatches ? ACTIVITY_BACKWARD
                                                       : activity),
                       .lane = scope->lane, .place = events_add_place(events, place)};
}

/* Some releases number a thread differently in its calls and in its operators. */
static void match_threads(struct pass *pass) {
    const struct capture *capture = pass->capture;
    struct map links = {0};
    bool is_needed = false;
    EACH(scope, capture->scopes, capture->scope_count)
        pass->threads[scope->lane].has_scopes = true;
    EACH(call, pass->calls, pass->call_count)
        is_needed |= call->place && !pass->threads[call->lane].has_scopes;
    EACH(scope, capture->scopes, is_needed ? capture->scope_count : 0)
        *map_at(&links, scope->link, 0) = scope->lane + 1U;
    EACH(call, pass->calls, is_needed ? pass->call_count : 0)
        if (call->place && !pass->threads[call->lane].has_scopes && *map_at(&links, call->place, 0))
            call->lane = (uint16_t)(*map_at(&links, call->place, 0) - 1);
    map_free(&links);
}

static void chain_calls(struct pass *pass) {
    enum { MOST_SAMPLED_THREADS = 16 };
    for (size_t i = pass->call_count; i-- > 0;) {
        struct thread *thread = &pass->threads[pass->calls[i].lane];
        pass->later_calls[i] = (uint32_t)thread->next_call;
        thread->next_call = i + 1;
    }
    for (size_t i = 0; i < pass->call_count && pass->caller_count < MOST_SAMPLED_THREADS; i++)
        if (pass->threads[pass->calls[i].lane].next_call == i + 1)
            *APPEND(pass->callers, pass->caller_count) = pass->calls[i].lane;
}

/* A step that is far longer than the others has compiling or another loop in it. The marks are then
 * only evidence, from which the regions are found. */
static bool has_odd_step(const struct process *process, int64_t longest_ns) {
    enum { FEWEST_STEPS = 8, FAR_LONGER = 5 };
    const int64_t others_ns = process->steps_end_ns - process->steps_start_ns - longest_ns;
    return process->steps >= FEWEST_STEPS &&
           longest_ns / FAR_LONGER > others_ns / (process->steps - 1);
}

/* A step that launches nothing is where the profiler was stopped. If the host runs well ahead, the
 * steps last from when the GPU is done with earlier work until it is done with theirs. */
static void find_steps(const struct pass *pass, struct process *process) {
    enum { SLACK = 20 };
    size_t next = 0;
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;
    int64_t longest_ns = 0;
    EACH(scope, pass->capture->scopes, pass->capture->scope_count) {
        bool launches = false;
        for (; scope->kind == SCOPE_STEP && next < pass->call_count &&
               pass->calls[next].start_ns < scope->end_ns;
             next++)
            if (pass->calls[next].start_ns >= scope->start_ns &&
                pass->calls[next].stage == STAGE_LAUNCH) {
                launches = true;
                last = pass->calls[next].correlation;
                first = last < first ? last : first;
            }
        if (launches && process->steps++ == 0)
            process->steps_start_ns = process->steps_end_ns = scope->start_ns;
        if (launches && scope->end_ns - process->steps_end_ns > longest_ns)
            longest_ns = scope->end_ns - process->steps_end_ns;
        process->steps_end_ns = launches ? scope->end_ns : process->steps_end_ns;
    }
    process->has_odd_step = has_odd_step(process, longest_ns);
    int64_t free_ns = 0;
    int64_t done_ns = 0;
    EACH(work, pass->work, pass->work_count)
        if (work->correlation && work->correlation < first && work->stage == STAGE_KERNEL &&
            event_end_ns(work) > free_ns)
            free_ns = event_end_ns(work);
    EACH(work, pass->work, pass->work_count)
        done_ns = work->correlation <= last && event_end_ns(work) > done_ns ? event_end_ns(work)
                                                                            : done_ns;
    if (done_ns - process->steps_end_ns > (process->steps_end_ns - process->steps_start_ns) / SLACK)
        process->steps_end_ns = done_ns;
    if (free_ns > process->steps_start_ns && free_ns < process->steps_end_ns)
        process->steps_start_ns = free_ns;
}

static void run(struct pass *pass, struct process *process) {
    qsort(pass->calls, pass->call_count, sizeof *pass->calls, by_start);
    match_threads(pass);
    chain_calls(pass);
    find_steps(pass, process);
    const int64_t last_ns = pass->calls[pass->call_count - 1].start_ns;
    int64_t sample_ns = process->steps > 0 ? process->steps_start_ns : pass->calls->start_ns;
    const int64_t spread_ns = (last_ns - sample_ns) / MOST_SAMPLES;
    const int64_t period_ns = spread_ns > SAMPLE_NS ? spread_ns : SAMPLE_NS;
    for (size_t i = 0; i < pass->call_count; i++) {
        for (; sample_ns < pass->calls[i].start_ns; sample_ns += period_ns) {
            advance(pass, sample_ns);
            sample(pass, sample_ns, period_ns);
        }
        advance(pass, pass->calls[i].start_ns);
        place_call(pass, i);
    }
}

void scopes_apply(struct capture *capture, struct process *process) {
    struct events *events = capture->events;
    const size_t call_count = events->calls.count - process->first_call;
    const size_t work_count = events->work.count - process->first_work;
    if (call_count == 0)
        return;
    events_sort_by_correlation(events);
    if (capture->scopes)
        qsort(capture->scopes, capture->scope_count, sizeof *capture->scopes, by_nesting);
    struct pass pass = {capture,
                        events->calls.at + process->first_call,
                        work_count ? events->work.at + process->first_work : NULL,
                        call_count,
                        work_count,
                        .later_calls = memory_new(call_count * sizeof(uint32_t)),
                        memory_new(events->lane_count * sizeof(struct thread)),
                        .operating = {capture}};
    run(&pass, process);
    EACH(thread, pass.threads, events->lane_count)
        free(thread->stack);
    free(pass.threads);
    free(pass.later_calls);
    free(pass.callers);
    free(pass.sites);
    map_free(&pass.forwards);
    map_free(&pass.site_numbers);
    operating_free(&pass.operating);
}
