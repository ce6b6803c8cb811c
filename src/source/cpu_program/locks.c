#include "source/cpu_program/locks.h"

#include "base/memory.h"
#include "base/text.h"

/* Parts of the names in GCC's and LLVM's OpenMP and in the C library. */
static const char *const taking[] = {"GOMP_critical_start",
                                     "GOMP_critical_name_start",
                                     "GOMP_atomic_start",
                                     "kmpc_critical",
                                     "omp_set_lock",
                                     "omp_set_nest_lock",
                                     "pthread_mutex_lock",
                                     "pthread_spin_lock",
                                     NULL};
static const char *const helping[] = {
    "GOMP_critical",       "GOMP_atomic", "kmpc_end_critical", "omp_unset", "pthread_mutex_unlock",
    "pthread_spin_unlock", "lll_lock",    "futex_wait",        NULL};

/* OpenMP's unnamed functions serve both locks and barriers. They are taken for locks if those are
 * this many times as common as parallel regions and barriers. */
enum { LOCKS_A_REGION = 100 };

static bool is_among(const struct entry *entry, const char *const *names) {
    return entry->function.cpu->is_runtime && text_has_any(entry->function.name, names);
}

void locks_note_call(struct entry *caller, const struct entry *callee, uint64_t site,
                     double calls) {
    if (!is_among(callee, taking))
        return;
    caller->function.cpu->locks += calls;
    if (calls > caller->site_locks) {
        caller->site_locks = calls;
        caller->lock_site = site;
    }
}

static void attribution(struct entry *caller, struct entry *lock, double share) {
    struct kernel *function = &caller->function;
    function->time_s += share * lock->function.time_s;
    function->cpu->lock_s += share * lock->function.time_s;
    function->cpu->samples += share * lock->function.cpu->samples;
    caller->rounds += share * lock->rounds;
    if (function->cpu->lock_s > NOTABLE_IN_FUNCTION * function->time_s) {
        caller->busiest = caller->lock_site;
        function->source =
            function->cpu->samples >= FEW_SAMPLES ? SOURCE_MEASURED : function->source;
        function->cpu->threads = lock->function.cpu->threads > function->cpu->threads
                                     ? lock->function.cpu->threads
                                     : function->cpu->threads;
    }
}

void locks_charge_callers(struct functions *functions, struct cpu_program *program) {
    double locks = 0;
    double own_locks = 0;
    double regions = 0;
    EACH(entry, functions->entries, functions->count) {
        locks += entry->function.cpu->locks;
        own_locks += entry->function.cpu->is_runtime ? 0 : entry->function.cpu->locks;
        regions += entry->regions + entry->barrier_calls;
    }
    EACH(lock, functions->entries, own_locks > 0 ? functions->count : 0) {
        if (!is_among(lock, taking) && !is_among(lock, helping) &&
            !(object_is_openmp(lock->object) && own_locks > LOCKS_A_REGION * regions))
            continue;
        EACH(caller, functions->entries, functions->count)
            if (caller->function.cpu->locks > 0 && !caller->function.cpu->is_runtime) {
                attribution(caller, lock, caller->function.cpu->locks / locks);
                program->threads = caller->function.cpu->threads > program->threads
                                       ? caller->function.cpu->threads
                                       : program->threads;
            }
        lock->function.time_s *= 1 - own_locks / locks;
    }
}
