/* Findings that set a figure aside, or that change what the others mean. */
#include "wording/findings.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long sentence takes several lines.
const struct wording figure_wordings[] = {
    {.id = "wrong-result",
     .evidence = TEMPLATES("{mismatch}"),
     .fixes = TEMPLATES(
         "Fix the result before comparing times. If it is only rounding, raise `tolerance`.")},
    {.id = "not-parallel",
     .evidence = TEMPLATES(
         "The loop's iterations depend on each other: {dependence}. The CPU's time is for one core "
         "that takes them in order, and the GPU's time is predicted for one thread."),
     .fixes = TEMPLATES("Leave it on the CPU, or change the method: a running sum becomes a scan, "
                        "a tridiagonal solve becomes cyclic reduction, and a sweep in place "
                        "becomes red-black or gets a second array. Many separate such problems can "
                        "each take a thread. For a shared count, use atomicAdd.")},
    {.id = "failed-launch",
     .evidence = TEMPLATES(
         "{failed_count} of {launch_count} launches failed, the first time with {failure}.",
         "{!failed_count}A kernel failed as it ran, the first time with {failure}."),
     .fixes =
         TEMPLATES("Check the error after each launch. compute-sanitizer PROGRAM names the line.")},
    {.id = "program-failed",
     .evidence = TEMPLATES(
         "{?on_cpu}The program {ending}, so these times may not be those of its job.",
         "{!on_cpu}The program {ending}, and no launch of a kernel was seen before that."),
     .fixes = TEMPLATES(
         "{?on_cpu}See its own output for the cause, and profile it again once it finishes.",
         "See its own output for the cause, and trace it again once it reaches its work on the "
         "GPU.")},
    {.id = "no-gpu-work",
     .evidence =
         TEMPLATES("{?started_cuda}CUDA was started, but no kernel was launched.",
                   "{!started_cuda}No process started CUDA. One that runs in a container, under "
                   "sudo or on another node is not seen: put `roofline trace` inside it."),
     .fixes = TEMPLATES("{@pytorch}Move both the model and the data with .to('cuda'), and check "
                        "torch.cuda.is_available().",
                        "Check that the program is built for CUDA, that its data is put on the "
                        "GPU, and that nvidia-smi shows one.")},
    {.id = "timing-too-fast",
     .evidence = TEMPLATES(
         "The {device}'s {given_s} is impossible:",
         " {work_bytes} takes at least {least_s} at {peak_bytes_per_s}",
         " {work_flops} takes at least {least_s} at {peak_flops_per_s}",
         " ({roof}, {roof_source}).",
         "{kernel} takes {launch_s} (measured), but the work that was counted for it takes at "
         "least {least_s} on this GPU. So the count is too high, or the time is wrong. Such "
         "kernels take " PART ", and are not judged.",
         "The time puts the kernel at {roof_share} of the {roof} roof. Either a cache or a higher "
         "clock helps it, or the time is too short for the work that was given."),
     .fixes =
         TEMPLATES("{?on_cpu}The compiler probably removed the loop. Use its result, by printing "
                   "it, and time it again.",
                   "{?kernel}Check that this is the GPU that it ran on. If it is, the operator "
                   "does less than its shapes suggest, as a sparse, masked or indexed one may.",
                   "{?roof_share}Check the work's size and the GPU's name, and synchronize before "
                   "stopping the timer.",
                   "{!typed}Check that this is the GPU that it ran on.",
                   "{?fits_kernel_alone}It could be the kernel alone. If so, add --timed kernel, "
                   "or --resident if nothing is copied.",
                   "Synchronize before stopping the timer, and check every launch for errors. "
                   "`roofline timers` shows the right and wrong ways.")},
    {.id = "weak-baseline",
     .evidence = TEMPLATES(
         "The CPU's command kept {busy_cores} of {core_count} cores busy, so the speed-up may "
         "flatter the GPU.",
         "The CPU's roofs allow {roof_s} for this work, and this loop takes {cpu_s}. At its roof: "
         "{outcome}.",
         "The CPU took {cpu_s}. Tuned, it should take {tuned_s}",
         "{?assumes_most_arithmetic}, even with all the arithmetic that the GPU had time for",
         "{?assumes_light_arithmetic}, if the arithmetic is light",
         "{?tuned_s}, and then: {outcome}."),
     .fixes = TEMPLATES(
         "{?busy_cores}Compare with code that uses every core, if the job allows it.",
         "{?roof_s}Before porting, try a library for the CPU, or loops that read memory in order "
         "and reuse it.",
         "{?arithmetic_unknown}Optimise the CPU code (-O3 -march=native), keep it in the same "
         "precision, and use all {core_count} cores. --flops-per-element would settle it.",
         "Optimise the CPU code (-O3 -march=native), keep it in the same precision, and use all "
         "{core_count} cores.")},
    {.id = "copies-not-counted",
     .evidence = TEMPLATES("The kernel's {given_s} is plausible, but it leaves out {copied_bytes} "
                           "of copies: {copies_s} predicted, and {least_s} at the link's limit.",
                           " The speed-up falls from {claimed_speedup}x to {speedup}x."),
     .fixes = TEMPLATES(
         "Count the copies, unless the data really is made and used on the GPU (--resident).")},
    {.id = "does-not-fit",
     .evidence = TEMPLATES(
         "{data_bytes} cannot", "{?is_copied} fit in", "{!is_copied} be resident in",
         " this GPU's {memory}", "{?typed}, unless those bytes are several passes over less data",
         ". With all of it there, the kernels would take {roof_s}. With about {outside_bytes} left "
         "on the host, they take {with_cpu_s} if the CPU reads that part at {cpu_bytes_per_s}, or "
         "{with_link_s} if it crosses the link (all predicted)."),
     .fixes =
         TEMPLATES("Use a narrower type, a smaller model or problem, or a GPU with more memory. "
                   "Otherwise work on one piece at a time, and do all that you can with each.")},
    {0}};
// NOLINTEND(bugprone-suspicious-missing-comma)
