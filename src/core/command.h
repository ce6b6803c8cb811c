/* The command line of a program that was traced or profiled, which is its result's name. */
#pragma once

/* Its words, with quotes around those that have spaces or quotes. */
const char *command_text(char *const *argv);

/* What of that text is fit to share: "solver", "python train.py" or "python -m module". */
const char *command_program(const char *text);
