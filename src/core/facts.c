#include "core/facts.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"

const struct fact *facts_find(const struct facts *facts, const char *key) {
    for (int i = 0; i < facts->count; i++)
        if (text_is(facts->at[i].key, key))
            return &facts->at[i];
    return NULL;
}

static void set(struct facts *facts, struct fact fact) {
    const struct fact *known = facts_find(facts, fact.key);
    if (known)
        facts->at[known - facts->at] = fact;
    else if (facts->count < MOST_FACTS)
        facts->at[facts->count++] = fact;
}

void facts_set(struct facts *facts, const char *key, double number) {
    set(facts, (struct fact){.key = key, .kind = FACT_IS_NUMBER, .number = number});
}

void facts_set_text(struct facts *facts, const char *key, const char *text) {
    if (text)
        set(facts, (struct fact){.key = key, .kind = FACT_IS_TEXT, .text = string_of("%s", text)});
}

void facts_set_flag(struct facts *facts, const char *key, bool holds) {
    if (holds)
        set(facts, (struct fact){.key = key, .kind = FACT_IS_FLAG});
}
