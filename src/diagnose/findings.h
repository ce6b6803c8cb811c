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
    bool holds_for_serial_work; /* Most advice is of no use for work that cannot be parallel. */
    bool is_all_clear;          /* It says that there is nothing to fix. */
    bool is_avoidable; /* It is named even if it is paid once, since no program has to pay it. */
    bool
        distorts_porting; /* Fixing it is far less work than a port, and may change that verdict. */
    struct detection {
        detector *detect;
        unsigned needs, lacks;        /* Known parts of the breakdown. */
        const char *const *yields_to; /* Findings that say more, and so replace it. */
        bool leads; /* It changes what the others mean, so it comes before them. */
        bool ends;  /* The GPU has not done the job, so no other is raised. */
        enum finding_scope scope;
    } detections[MOST_DETECTORS];
};

extern const struct finding_row finding_rows[];
extern const int finding_row_count;

/* NULL if there is none of that id. */
const struct finding_row *finding_row_of(const char *id);

/* Gives the result the findings of these parts of one run. It runs every detector whose needs a
 * breakdown meets, replays the fixes where there is a schedule, keeps the findings that matter,
 * ranks them and words them. What is in no loop must come last. */
void findings_find(const struct breakdown *breakdowns, int count, struct result *result);
