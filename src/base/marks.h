/* Whether a file's numbers have decimal points or decimal commas, which one number cannot always
 * show. */
#pragma once

#include <stdbool.h>

/* Some number can only be read with these. Both start as false. */
struct marks {
    bool commas, points;
    bool doubts_points; /* The file's form is usual where points stand between thousands. */
};

void marks_look_at(struct marks *marks, const char *number);

/* The number's mark if nothing shows whether that is a decimal one, as in 1,500; otherwise 0. */
char marks_in_doubt(struct marks marks, const char *number);

/* The number with a decimal point, and nothing between its thousands. If the marks are not known,
 * or contradict each other, they are left as they are. */
struct settled {
    char text[65];
};
struct settled marks_settle(struct marks marks, const char *number);
