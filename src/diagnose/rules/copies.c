/* Rules about moving data between the host and the GPU. */
#include "diagnose/rules.h"

/* What a GPU's memory holds beside a program's data: its context, and the display. */
static const double USABLE_MEMORY_SHARE = 0.85;

bool rule_small_copies(const struct breakdown *breakdown, const struct result *result,
                       struct finding *finding) {
    const struct cost *copies = &breakdown->costs.small_copies;
    const double overhead_s =
        copies->time_s - copies->bytes / device_value(breakdown->gpu, "h2d-pageable");
    if (copies->count < MANY ||
        !finding_stands_out(breakdown, finding, share_of(breakdown, overhead_s), NOTABLE))
        return finding_suspects(finding, breakdown, SUSPECT_COPIES);
    finding->saves_s = saving_of(result, "batch", overhead_s);
    EVIDENCE("%s copies of %s on average take %s each, nearly all of it overhead. That is %s.",
             show_count(copies->count).text, show_bytes(copies->bytes / copies->count).text,
             show_time(copies->time_s / copies->count).text, show_part(breakdown, copies->time_s));
    return true;
}

/* 0 where it is too little to mention. */
static double pinning_saves_s(const struct breakdown *breakdown, const struct result *result) {
    const struct costs *costs = &breakdown->costs;
    const double saves_s = saving_of(result, "pin", costs->pageable.time_s - costs->pinned_s);
    return costs->pageable.bytes > 0 && share_of(breakdown, saves_s) >= NOTABLE ? saves_s : 0;
}

bool rule_pageable_memory(const struct breakdown *breakdown, const struct result *result,
                          struct finding *finding) {
    const struct cost *pageable = &breakdown->costs.pageable;
    finding->saves_s = pinning_saves_s(breakdown, result);
    if (finding->saves_s == 0 || job_is_too_small(breakdown))
        return false;
    finding_rests_on(finding, device_ceiling(breakdown->gpu, "h2d-pinned")->source);
    EVIDENCE("Copying %s of pageable memory takes %s, at %s. Pinned memory is copied at %s (%s).",
             show_bytes(pageable->bytes).text, show_part(breakdown, pageable->time_s),
             show_si(pageable->bytes / pageable->time_s, "B/s").text,
             show_si(device_value(breakdown->gpu, "h2d-pinned"), "B/s").text,
             source_label(device_ceiling(breakdown->gpu, "h2d-pinned")->source));
    return true;
}

/* Copies that recur are named at a smaller share than a few that any program needs. */
bool rule_transfer_bound(const struct breakdown *breakdown, const struct result *result,
                         struct finding *finding) {
    const struct cost *copies = &breakdown->costs.copies;
    const bool suspected = breakdown->prime_suspect == SUSPECT_LINK;
    const double copies_s = copies->time_s + (suspected ? breakdown->costs.unexplained_s : 0);
    const double left_s = copies_s - pinning_saves_s(breakdown, result);
    if (copies->bytes == 0 || job_is_too_small(breakdown) ||
        (share_of(breakdown, copies_s) < DOMINANT &&
         (copies->count < MANY || share_of(breakdown, left_s) < NOTABLE)))
        return false;
    finding->saves_s = saving_of(result, "resident", copies_s);
    if (suspected)
        EVIDENCE("Copying %s is nearly all of the predicted time, at %s, so the copies are the "
                 "first place to look for the rest",
                 show_bytes(copies->bytes).text, show_time(copies->time_s).text);
    else
        EVIDENCE("Copying %s over the link takes %s", show_bytes(copies->bytes).text,
                 show_part(breakdown, copies_s));
    if (suspected &&
        (breakdown->suspicions[SUSPECT_STARTUP] || breakdown->job.work.arithmetic_unknown))
        finding->confidence = POSSIBLE;
    if (result->flops > 0 && work_calls(&result->work) == 0)
        STRING_ADD(finding->evidence, ", for %s FLOP per byte copied",
                   show_number(result->flops / copies->bytes).text);
    const bool loses = breakdown->facts & FACT_KERNEL && copies->time_s > breakdown->on_cpu.time_s;
    STRING_ADD(finding->evidence, ".%s",
               loses ? " A kernel that took no time would still lose." : "");
    return true;
}

bool rule_slow_link(const struct breakdown *breakdown, UNUSED const struct result *result,
                    struct finding *finding) {
    const struct ceiling *link = device_ceiling(breakdown->gpu, "h2d-pinned");
    if (link->cause != CAUSE_SLOW_LINK ||
        share_of(breakdown, breakdown->costs.copies.time_s) < NOTABLE) {
        const bool fits = finding_suspects(finding, breakdown, SUSPECT_LINK);
        finding->saves_s = NAN; /* It is part of what transfer-bound saves. */
        return fits;
    }
    finding->confidence = LIKELY;
    EVIDENCE("When the GPU was measured, its link was %s: %s.",
             show_si(link->value, link->unit).text, link->remark);
    FIX("Move the card to a slot with all of its lanes, or check the riser and the firmware's "
        "settings.");
    return true;
}

bool rule_page_migration(const struct breakdown *breakdown, UNUSED const struct result *result,
                         struct finding *finding) {
    const struct cost *migration = &breakdown->costs.migration;
    if (breakdown->observation->hides_paging && !breakdown->region->once) {
        finding->confidence = POSSIBLE;
        finding->fix_id = NULL;
        EVIDENCE("The program has managed memory, whose page faults could not be seen. If the host "
                 "and the GPU take turns with it, much of the kernels' time is paging.");
        return true;
    }
    if (share_of(breakdown, migration->time_s) < NOTABLE)
        return finding_suspects(finding, breakdown, SUSPECT_MIGRATION);
    finding->saves_s = migration->time_s;
    EVIDENCE("Page faults and moving %s of managed memory take %s.",
             show_bytes(migration->bytes).text, show_part(breakdown, migration->time_s));
    return true;
}

/* Typed bytes may be the same data passed over again, which a time that is short enough proves. */
bool rule_does_not_fit(const struct breakdown *breakdown, UNUSED const struct result *result,
                       struct finding *finding) {
    const struct job *job = &breakdown->job;
    const double bytes = job_footprint_bytes(job);
    const double room = breakdown->gpu->memory_bytes;
    if (!(bytes > room))
        return false;
    const double outside = bytes - USABLE_MEMORY_SHARE * room;
    const double inside_s = job->repeats * (bytes - outside) / device_value(breakdown->gpu, "dram");
    const double on_cpu_s = job->repeats * outside / device_value(breakdown->cpu, "dram");
    const double over_link_s = job->repeats * outside / device_value(breakdown->gpu, "h2d-pinned");
    const bool typed = job->work.source == WORK_TYPED;
    finding->confidence = typed ? LIKELY : CERTAIN;
    EVIDENCE("%s cannot %s this GPU's %s%s. With all of it there, the kernels would take %s. With "
             "about %s left on the host, they take %s if the CPU reads that part at %s, or %s if "
             "it crosses the link (all predicted).",
             show_bytes(bytes).text, job_copied_bytes(job) > 0 ? "fit in" : "be resident in",
             show_binary_bytes(room).text,
             typed ? ", unless those bytes are several passes over less data" : "",
             show_time(breakdown->roof.time_s).text, show_bytes(outside).text,
             show_time(inside_s + on_cpu_s).text,
             show_si(device_value(breakdown->cpu, "dram"), "B/s").text,
             show_time(inside_s + over_link_s).text);
    return !(typed && breakdown->kernel_alone &&
             breakdown->kernel_s < inside_s + fmin(on_cpu_s, over_link_s));
}
