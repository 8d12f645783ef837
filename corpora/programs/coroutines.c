/* Two coroutines, one on a static stack and one on the heap, take turns with main. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define STACK_SIZE 32768

static ucontext_t scheduler, tasks[2];
static char static_stack[STACK_SIZE];
static int finished;

__attribute__((noinline)) static void yield(int task, int round)
{
    printf("task %d round %d\n", task, round);
    swapcontext(&tasks[task], &scheduler);
}

static void run(int task)
{
    for (int round = 0; round < 2; round++)
        yield(task, round);
    finished++;
}

int main(void)
{
    char *stacks[] = {static_stack, malloc(STACK_SIZE)};
    for (int task = 0; task < 2; task++) {
        getcontext(&tasks[task]);
        tasks[task].uc_stack = (stack_t){.ss_sp = stacks[task], .ss_size = STACK_SIZE};
        tasks[task].uc_link = &scheduler;
        makecontext(&tasks[task], (void (*)(void))run, 1, task);
    }
    for (int turn = 0; finished < 2; turn++)
        swapcontext(&scheduler, &tasks[turn % 2]);
    puts("finished");
    return 0;
}
