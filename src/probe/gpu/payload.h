/* The random data that copies carry. */
#pragma once

#include "base/error.h"

#include <stddef.h>

void payload_fill(void *host, size_t bytes);
bool payload_check(const void *host, size_t bytes, struct error *error);
