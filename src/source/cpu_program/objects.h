/* The files that hold a program's code. An address is as its file was linked. */
#pragma once

#include "core/where.h"
#include "source/cpu_program/decode.h"

struct object;

struct objects {
    struct object **objects;
    int count;
};

/* It lasts until they are freed. One that cannot be read has no code and no names. */
struct object *objects_find(struct objects *objects, const char *path);
void objects_free(struct objects *objects);

const char *object_name(const struct object *object);
bool object_is_library(const struct object *object);
bool object_is_openmp(const struct object *object);
bool object_is_maths(const struct object *object);
bool object_is_interpreter(const struct object *object);

/* The C library or another language's, OpenMP's, MPI's or an interpreter. */
bool object_is_runtime(const struct object *object);

uint64_t object_address(const struct object *object, uint64_t offset);
const char *object_symbol(struct object *object, uint64_t address); /* From string_of(), or NULL. */
struct where object_where(struct object *object, uint64_t address);
struct instruction object_instruction(const struct object *object, uint64_t address);
