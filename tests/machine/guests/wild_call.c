/* Calls the address in its argument, where there is no code, and prints what the handler is told.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void on_fault(int signal, siginfo_t *info, void *context)
{
    printf("%d at %lx\n", signal, (unsigned long)info->si_addr);
    exit(0);
}

int main(int argc, char **argv)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    ((void (*)(void))strtoul(argv[1], NULL, 16))();
    return 1;
}
