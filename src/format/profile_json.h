/* The fields of a traced program's profile, and of the parts that other documents share. */
#pragma once

#include "core/run.h"
#include "format/schema.h"

#define NUMBER(type, member, rules) FIELD(struct type, member, FIELD_NUMBER, rules)
#define TEXT(type, member, rules) FIELD(struct type, member, FIELD_TEXT, rules)
#define STRING(type, member, rules) FIELD(struct type, member, FIELD_STRING, rules)

extern const struct field where_fields[], stage_fields[], profile_fields[];
