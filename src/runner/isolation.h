/* How well this system lets a later run be kept from the user's files. */
#pragma once

#include "runner/keeper.h"

/* Tries each way on a file of our own, and gives the best that left it as it was. */
enum isolation isolation_best(void);
