/* Stands in for the sanitizer that counter.inc was compiled for. */
#define RL_HIDDEN __attribute__((visibility("hidden")))
#define RL_CALLER __builtin_return_address(0)

__attribute__((visibility("protected"))) void (*rl_access)(void *address, long bytes, int writes, void *site);
RL_HIDDEN extern long rl_executed[];

long *rl_find_executed(void) {
    return rl_executed;
}

RL_HIDDEN void rl_atomic_follows(void *address) { rl_access(address, 0, 0, RL_CALLER); }

/* The linker's names for the two ends of this library, whose variables all items share. */
RL_HIDDEN extern char __ehdr_start[], _end[];
#define RL_WRITES(address) ((char *)(address) >= __ehdr_start && (char *)(address) < _end ? 2 : 1)

#define RL_HOOKS(bytes) \
    RL_HIDDEN void __tsan_read##bytes(void *address) { rl_access(address, bytes, 0, RL_CALLER); } \
    RL_HIDDEN void __tsan_write##bytes(void *address) { rl_access(address, bytes, RL_WRITES(address), RL_CALLER); }
RL_HOOKS(1) RL_HOOKS(2) RL_HOOKS(4) RL_HOOKS(8) RL_HOOKS(16)
RL_HIDDEN void __tsan_read_range(void *address, long bytes) { rl_access(address, bytes, 0, RL_CALLER); }
RL_HIDDEN void __tsan_write_range(void *address, long bytes) { rl_access(address, bytes, RL_WRITES(address), RL_CALLER); }
RL_HIDDEN void __tsan_func_entry(void *caller) {}
RL_HIDDEN void __tsan_func_exit(void *caller) {}
RL_HIDDEN void __tsan_init(void) {}
