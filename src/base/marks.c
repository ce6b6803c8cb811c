#include "base/marks.h"

#include <ctype.h>
#include <string.h>

/* Whether every `mark` in the number could be between thousands. India's are two digits apart,
 * but for the last. */
static bool could_group(const char *text, char mark) {
    const size_t lead = strspn(text, "0123456789");
    for (const char *c = strchr(text, mark); c; c = strchr(c + 1, mark)) {
        const size_t digits = strspn(c + 1, "0123456789");
        if (!(digits == 3 || (digits == 2 && c[3] == mark && mark == ',')) ||
            tolower((unsigned char)c[1 + digits]) == 'e' || text[0] == '0' || lead == 0 ||
            lead > 3 || text[lead] != mark)
            return false;
    }
    return true;
}

void marks_look_at(struct marks *marks, const char *number) {
    const bool one_point = strchr(number, '.') == strrchr(number, '.');
    marks->commas |= !could_group(number, ',') || !one_point;
    marks->points |= (!could_group(number, '.') && one_point) ||
                     (could_group(number, ',') && strchr(number, ',') != strrchr(number, ','));
}

char marks_in_doubt(struct marks marks, const char *number) {
    const char *mark = strpbrk(number, marks.doubts_points ? ",." : ",");
    return (char)(mark && !marks.commas && !marks.points && could_group(number, *mark) ? *mark : 0);
}

struct settled marks_settle(struct marks marks, const char *number) {
    const bool commas = marks.commas && !marks.points;
    const char between = commas ? '.' : ',';
    const bool grouped = marks.commas != marks.points && could_group(number, between);
    struct settled settled = {""};
    size_t length = 0;
    for (const char *c = number; *c && length < sizeof settled.text - 1; c++)
        if (!(grouped && *c == between))
            settled.text[length++] = (char)(commas && *c == ',' ? '.' : *c);
    return settled;
}
