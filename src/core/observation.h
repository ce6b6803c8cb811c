/* What a source saw: one tree of regions and their kernels, copies, waits and gaps, whatever the
 * source. It holds no judgement. A time that is not known is NAN, and a text that is not, NULL. */
#pragma once

#include "core/function.h"
#include "core/kernel_metrics.h"
#include "core/result.h"
#include "core/schedule.h"
#include "knowledge/frames.h"
#include "knowledge/operation.h"

/* Facts about a kernel's code. All zero if none is known. */
struct traits {
    struct resources resources;
    bool promotes;        /* It computes in double on data that is all float. */
    const char *constant; /* A double constant in it. */
};

/* How busy a profiler says that the units were, as shares of their peaks. 0 if it does not. */
struct peaks {
    double compute, memory, dram, occupancy;
};

struct kernel {
    const char *name;
    struct where where;
    enum source source; /* Of its time. */
    double launches;
    double time_s;                /* Summed over all launches. */
    double blocks, block_threads; /* 0 if they are not known. */
    bool is_summary;              /* A row of a table that totals others. */
    bool has_work;
    struct job job;                    /* Its work, if that is known. */
    double rate, intensity;            /* Where only these are known of its work and its time. */
    double l1_intensity, l2_intensity; /* 0 if they are not known. */
    const char *series, *version_of;
    struct traits traits;
    const char *note;
    const struct kernel_metrics *metrics; /* Or NULL. */
    double time_share;                    /* Of its program's kernels. */
    struct peaks peaks;
    const char *device;    /* "cpu", "gpu", "gpu1" or a model, if it names one. */
    const char *site_name; /* Its name among a program's launch groups, if it is one of them. */
};

/* A kernel's part in an operator that has several. */
enum group_role { ROLE_MAIN, ROLE_HELPER, ROLE_CONVERTER };

/* A region's launches of one kernel in one shape, from one line and for one operation. */
struct launch_group {
    const char *name; /* As it was recorded. */
    struct where where;
    int total;   /* In the profile's kernels; -1 for none. */
    int follows; /* The region's launch group that was launched just before it; likewise. */
    double launches, time_s, blocks, block_threads;
    double calls; /* How many calls of its operator started with this kernel. */
    const struct operation *operation; /* Each is NULL if it is not known. */
    const struct kernel_metrics *metrics;
    enum group_role role;
    double flops, bytes; /* Of all of its launches. With no bytes, its work is not known. */
    const char *unit;
    bool unit_is_seen;    /* It is not just the one that its type suggests. */
    int precedes;         /* The launch group that was launched just after it, or -1. */
    uint32_t site, place; /* As its events have them. */
    double alone_s;       /* Its time in long launches with nothing else running. */
    bool communicates;    /* With other GPUs. */

    /* The diagnosis adds these. */
    const struct ceiling *memory;
    const struct ceiling *compute; /* NULL if its type has no known peak. */
    const struct ceiling *roof;    /* The one that limits it; NULL if it is not placed. */
    double work_s;                 /* What its work takes at that roof. */
    double roof_s;  /* The same, or 0 if its time is shorter, which leaves it unjudged. */
    double least_s; /* If its time is impossibly short, what its work takes at least; else 0. */
};

struct cost {
    double count, time_s, bytes;
};

/* What the GPU was waiting for while it was idle. */
enum gap { GAP_SMALL_COPY, GAP_LAUNCH, GAP_WAIT, GAP_ALLOCATION, GAP_HOST, GAP_MIGRATION, GAPS };

/* What can be attributed to a line: any kind of gap, or one of these. */
enum {
    FOR_PAGEABLE = GAPS,
    FOR_PINNED,
    FOR_STARTUP,
    FOR_COLLECTIVE,
    FOR_SAMPLES,
    ATTRIBUTED_CAUSES
};

/* A line's part in one of a region's costs. GAP_HOST goes to the line that ends the gap, and
 * FOR_SAMPLES to those that the host was seen at during it. */
struct attribution {
    int cause;
    enum activity activity; /* With FOR_SAMPLES. */
    struct where where;
    double time_s;
    double count; /* With FOR_SAMPLES, how often the host came back after launching something. */
};

/* How much a source knows of a region's time. */
enum detail {
    DETAIL_KERNELS,  /* That of each kernel, and nothing of what is between them. */
    DETAIL_TOTAL,    /* At most its sum and its phases. A kernel with work is then all of it. */
    DETAIL_TIMELINE, /* What happened at each instant. */
};

struct region {
    enum detail detail;
    enum source source;
    double time_s;
    struct kernel *kernels;
    int kernel_count;

    /* With DETAIL_TOTAL: */
    bool kernel_only;     /* Its time leaves the copies out. */
    bool warm;            /* It is known not to be a first call. */
    struct phases phases; /* All zero unless they were timed too. */

    /* With DETAIL_TIMELINE: */
    int index;                  /* In the profile's regions, or -1 for all that is in none. */
    bool once;                  /* A longer run would not repeat it. */
    struct cost copies[STAGES]; /* The large ones, and the time of theirs that nothing hides. */
    struct cost gaps[GAPS];
    double host_after_wait_s; /* The part of GAP_HOST that follows a wait. */
    struct schedule schedule;
    double step_bytes; /* That its kernels move before they come back to the same data. */
    struct collectives collectives;
    double replayed; /* Launches that were part of a graph. */
    struct attribution *attributions;
    int attribution_count;
    struct launch_group *groups;
    int group_count;
};

/* The same job on the CPU. */
struct baseline {
    double time_s;
    bool tuned;  /* Its code was compiled here, as well as it can be. */
    int threads; /* That a command could have used. The profile has the cores that it did. */
};

struct faults {
    const char *mismatch; /* How the devices' results differ. */
    const char *untraced; /* Why a process could not be followed. */
    const char *ending;   /* How the program failed. */
    bool unfinished;      /* Tracing ended before the program did. */
    struct where where;   /* Of the call that gave the failure. */
    const char *failure;  /* The first error of a launch or a kernel. */
    double launches, failed_launches, failed_kernels;
};

struct observation {
    const char *name;
    const char *gpu_name, *gpu_architecture; /* As the source gives them; "" if it does not. */
    struct region *regions;
    int region_count;
    struct baseline cpu;
    struct faults faults;
    const char *profiler;    /* Another one that recorded it, or NULL. */
    bool hides_waits;        /* The program waits for the GPU outside any call that is seen. */
    bool hides_paging;       /* It has managed memory, whose moves are not seen. */
    bool has_doubtful_times; /* Some of the GPU's are lost, or may be wrong. */
    bool interpreted;        /* Its host code is Python. */
    struct cost driver_jit;  /* The driver's compiling of PTX, for want of machine code. */
    struct profile profile;  /* Of a timeline. */
    struct cpu_program cpu_program;
    struct note *notes; /* What was assumed or is missing. */
    int note_count;
    struct operation *operations; /* That launch groups point to. */
    struct kernel_metrics *metrics;
    size_t operation_count, metrics_count;
};

/* With nothing known. Release it with observation_free(). */
struct observation observation_of(const char *name);
void observation_free(struct observation *observation);

/* Each may move those that were added before. */
struct region *observation_add_region(struct observation *observation, enum detail detail,
                                      enum source source);
struct kernel *region_add_kernel(struct region *region, const char *name);

/* A region that is all one job, and has no time yet. */
struct region *observation_add_job(struct observation *observation, const struct job *job,
                                   enum source source);

/* A kernel whose launches each do this much, on the compute ceiling `unit` if that is not NULL. The
 * time, the FLOPs and the bytes may each be NAN. */
struct kernel *region_add_point(struct region *region, const char *name, double launches,
                                double launch_s, const char *unit, double flops, double bytes);

void observation_note(struct observation *observation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
