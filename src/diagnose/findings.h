/* The table of findings, and the one driver that every source goes through. */
#pragma once

#include "diagnose/detectors.h"
#include "diagnose/lines.h"

enum { MOST_DETECTORS = 6 };

/* In a list of ids, this is any other finding. */
#define ANY_FINDING "*"

struct finding_row {
    const char *id;
    const char *fix_id;         /* Unless its detector names one. */
    struct selection lines;     /* What its line has the most of, unless its detector names one. */
    bool holds_for_serial_work; /* Advice for a GPU is idle where the work cannot go there. */
    struct detection {
        detector *detect;
        unsigned needs, lacks;        /* Facts of the breakdown. */
        const char *const *yields_to; /* Findings that say more, and so replace it. */
        bool leads; /* It changes what the others mean, so it comes before them. */
        bool ends;  /* The GPU has not done the job, so no other is raised. */
    } detections[MOST_DETECTORS];
};

extern const struct finding_row finding_rows[];
extern const int finding_row_count;

/* Adds the finding of every detector whose facts the breakdown has. */
void findings_detect(const struct breakdown *start, struct result *result);

/* Puts the findings in their order. */
void findings_rank(struct result *result);

/* The same, and then they get their sentences. */
void findings_finish(const struct observation *observation, struct result *result);
