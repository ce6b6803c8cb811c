/* Preloaded, it holds up every thread but the first before it takes the lock of the tracer's
 * output. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    enum { DELAY_US = 4000 };
    int (*lock)(pthread_mutex_t *) = NULL;
    void *address = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    memcpy(&lock, &address, sizeof address);
    if (mutex->__data.__kind == PTHREAD_MUTEX_ERRORCHECK && gettid() != getpid())
        usleep(DELAY_US);
    return lock(mutex);
}
