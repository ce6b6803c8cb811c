#pragma once

#include "core/trial.h"

#include <jansson.h>

json_t *trials_to_json(const struct trials *trials);
