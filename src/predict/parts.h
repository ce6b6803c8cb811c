/* What the two devices' models share: a kernel's error factor, and the sum of several kernels. */
#pragma once

#include "predict/predict.h"

typedef struct prediction predictor(const struct device *device, const struct job *job,
                                    int threads);

/* How far off the time of a kernel with that bound can be. It is known only for work that was
 * counted. */
double error_factor_of(const struct device *device, const struct job *job, enum bound bound);

/* A job with no parts is its own. The longest part says what the whole is bound by. */
struct prediction predict_parts(const struct device *device, const struct job *job, int threads,
                                predictor *predict);
