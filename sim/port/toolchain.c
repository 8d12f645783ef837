/* The emitter, the tables that it derives and the truth all read one descriptor, so they agree even
 * where it is wrong. The target's GCC and C library know the ABI independently. */
#include "arch/linux_abi.h"
#include "port/rig.h"
#include "port/soundness.h"
#include "result/text.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define COMMAND_NOT_FOUND 127

/* The built-in function has the effect of assembly that clobbers every register, without having to
 * name them. The array keeps ARM from pushing one more register just to align sp. */
static const char saves_everything[] =
    "void g(char *); void f(void) { __builtin_unwind_init(); char room[512]; g(room); }";

/* It exits with 0, or with the number of the step in `linux_steps` that failed. */
static const char uses_linux[] =
    "static volatile int seen;"
    "static void handle(int signal, siginfo_t *info, void *context) {"
    "    seen = signal == SIGUSR1 && info->si_signo == signal && info->si_code == SI_TKILL; }"
    "int main(void) {"
    "    char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);"
    "    if (page == MAP_FAILED || page[4095]) return 1;"
    "    if (syscall(999) != -1 || errno != ENOSYS) return 2;"
    "    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};"
    "    return sigaction(SIGUSR1, &action, 0) || raise(SIGUSR1) || !seen ? 3 : 0; }";
static const char *const linux_steps[] = {"exits", "maps memory", "sees an error's number",
                                          "handles a signal"};

/* `source` is one line. Returns all that the compiler printed, for the caller to free. NULL if it
 * is missing or fails, which says nothing of the port: the item is then noted as not checked. */
static char *compile(const struct wk_arch *arch, const char *source, const char *flags,
                     struct wk_item *item)
{
    const struct wk_linux_abi *abi = arch->linux_abi;
    item->lacks_toolchain = true;
    if (!abi) {
        WK_APPEND(&item->notes, wk_strdup("the port has no Linux ABI, and so names no compiler"));
        return NULL;
    }
    char *compiler = abi->compiler ? wk_strdup(abi->compiler) : wk_format("%s-gcc", abi->triple);
    char *quoted = wk_shell_word(source);
    char *command = wk_format("printf %%s %s | %s -O2 -x c - %s 2>&1", quoted, compiler, flags);
    FILE *pipe = popen(command, "r");
    char *output = NULL;
    size_t size = 0;
    if (!pipe || getdelim(&output, &size, '\0', pipe) < 0) {
        free(output);
        output = wk_strdup("");
    }
    const int status = pipe ? pclose(pipe) : -1;
    item->lacks_toolchain = status != 0;
    if (status != 0) {
        const char *cause = strstr(output, "error: ") ? strstr(output, "error: ") : output;
        WK_APPEND(&item->notes, WEXITSTATUS(status) == COMMAND_NOT_FOUND
                                    ? wk_format("%s is not installed", compiler)
                                    : wk_format("%s cannot build the test: %.*s", compiler,
                                                (int)strcspn(cause, "\n"), cause));
        free(output);
    }
    free(command);
    free(quoted);
    free(compiler);
    return status == 0 ? output : NULL;
}

static bool has_rule_for(const char *assembly, int32_t number)
{
    char in_memory[32], in_register[32];
    snprintf(in_memory, sizeof in_memory, ".cfi_offset %d,", number);
    snprintf(in_register, sizeof in_register, ".cfi_register %d,", number);
    return strstr(assembly, in_memory) || strstr(assembly, in_register);
}

void wk_check_callee_saved(const struct wk_arch *arch, struct wk_item *item)
{
    item->title = wk_strdup("The callee-saved registers are those that the compiler saves");
    item->unit = "registers";
    char *assembly = compile(arch, saves_everything, "-g -fno-pic -S -o -", item);
    for (uint32_t i = 0; assembly && i < arch->register_count; i++) {
        const struct wk_register *reg = &arch->registers[i];
        if (reg->dwarf < 0 || reg->dwarf == arch->target.sp || reg->dwarf == arch->target.link)
            continue;
        item->checked++;
        const bool listed = wk_is_callee_saved(arch, reg->dwarf);
        if (listed != has_rule_for(assembly, reg->dwarf))
            wk_add_gap(item,
                       listed ? "%s is listed as callee-saved, but the compiler does not save it"
                              : "the compiler saves %s, but it is not listed as callee-saved",
                       reg->name);
    }
    free(assembly);
}

static void run_program(const struct wk_arch *arch, const char *path, struct wk_item *item)
{
    item->checked++;
    struct wk_check *check = wk_check_create();
    wk_check_set(check, "walker", "cfi");
    wk_check_set(check, "max-steps", "1000000");
    wk_check_add_input(check, path);
    struct wk_report *report = wk_check_run(check);
    const struct wk_run *run = report ? wk_report_run(report, 0) : NULL;
    if (!run)
        wk_add_gap(item, "it does not start: %s", wk_check_error(check));
    else if (wk_arch_in_mode(wk_arch_named(run->arch), 0) != wk_arch_in_mode(arch, 0))
        wk_add_gap(item, "its Linux ABI names the toolchain %s, which builds for %s",
                   arch->linux_abi->triple, run->arch);
    else if (run->status != WK_RUN_COMPLETE)
        wk_add_gap(item, "it does not run to its end: %s", run->reason);
    else if (run->guest_status)
        wk_add_gap(item, "it fails where it %s", linux_steps[run->guest_status & 3]);
    wk_report_destroy(report);
    wk_check_destroy(check);
}

void wk_check_linux(const struct wk_arch *arch, struct wk_item *item)
{
    item->title = wk_strdup("A compiled Linux program runs");
    item->unit = "programs";
    /* The compiler inherits this file, which has no name to clean up. */
    const int file = memfd_create("program", 0);
    char *path = wk_format("/proc/self/fd/%d", file);
    char *flags = wk_format("-include errno.h -include signal.h -include sys/mman.h "
                            "-include unistd.h -static -o %s",
                            path);
    char *output = compile(arch, uses_linux, flags, item);
    if (output)
        run_program(arch, path, item);
    close(file);
    free(output);
    free(flags);
    free(path);
}
