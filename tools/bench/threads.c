/* The same work, shared among THREADS threads that all run at once. */
#include <pthread.h>

#define CALLS 2000000
#ifndef THREADS
#define THREADS 1
#endif

static pthread_barrier_t start;

__attribute__((noinline)) static unsigned mix(unsigned value)
{
    return (value ^ value >> 7) * 2654435761U;
}

static void *work(void *result)
{
    unsigned value = 1;
    pthread_barrier_wait(&start);
    for (int i = 0; i < CALLS / THREADS; i++)
        value = mix(value) + mix(value + 1);
    *(unsigned *)result = value;
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    unsigned results[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &results[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return results[0] != results[THREADS - 1];
}
