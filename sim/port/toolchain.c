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

/* Those that the assembly has a rule for, but for sp and the link register. */
static struct wk_register_list saved_in(const struct wk_arch *arch, const char *assembly)
{
    struct wk_register_list list = {0};
    for (const char *at = assembly; (at = strstr(at, ".cfi_")) && list.count < WK_MAX_REGISTERS;
         at++) {
        int32_t number;
        if ((sscanf(at, ".cfi_offset %d", &number) == 1 ||
             sscanf(at, ".cfi_register %d", &number) == 1) &&
            number != arch->target.sp && number != arch->target.link &&
            !wk_is_listed(&list, number))
            list.numbers[list.count++] = number;
    }
    return list;
}

/* Whether the register is in the list, or is made of some that are: GCC describes ARM's d8 as s16
 * and s17. Writing the list shows which registers share its bits. */
static bool is_covered(const struct wk_arch *arch, struct wk_emulator *emulator,
                       const struct wk_register_list *list, int32_t number)
{
    const int32_t dense = wk_dense_number(arch, number);
    if (wk_is_listed(list, number) || dense < (int32_t)arch->register_count)
        return wk_is_listed(list, number);
    wk_emulator_set_wide(emulator, dense, (uint64_t[]){UINT64_MAX, UINT64_MAX});
    for (uint32_t i = 0; i < list->count; i++)
        wk_emulator_set(emulator, wk_dense_number(arch, list->numbers[i]), 0);
    return wk_emulator_get(emulator, dense) == 0;
}

static void compare_saved(const struct wk_arch *arch, struct wk_emulator *emulator,
                          const struct wk_register_list *saved, struct wk_item *item)
{
    const struct wk_target *target = &arch->target;
    struct wk_register_list listed = {.count = target->saved_count};
    memcpy(listed.numbers, target->saved, sizeof target->saved);
    for (uint32_t i = 0; i < target->other_count; i++)
        listed.numbers[listed.count++] = target->others[i].number;
    for (uint32_t i = 0; i < saved->count; i++) {
        if (!is_covered(arch, emulator, &listed, saved->numbers[i]))
            wk_add_gap(item,
                       "the compiler saves %s (DWARF %d), but it is not listed as callee-saved",
                       wk_register_name(arch, saved->numbers[i]), saved->numbers[i]);
    }
    for (uint32_t i = 0; i < listed.count; i++) {
        if (!is_covered(arch, emulator, saved, listed.numbers[i]))
            wk_add_gap(item, "%s is listed as callee-saved, but the compiler does not save it",
                       wk_register_name(arch, listed.numbers[i]));
    }
    item->checked = listed.count;
}

void wk_check_callee_saved(const struct wk_arch *arch, struct wk_item *item)
{
    item->title = wk_strdup("The callee-saved registers are those that the compiler saves");
    item->unit = "registers";
    char *assembly = compile(arch, saves_everything, "-g -fno-pic -S -o -", item);
    struct wk_error error;
    struct wk_emulator *emulator = assembly ? wk_emulator_open(arch, &error) : NULL;
    if (emulator) {
        const struct wk_register_list saved = saved_in(arch, assembly);
        compare_saved(arch, emulator, &saved, item);
    } else if (assembly) {
        wk_add_gap(item, "%s", error.message);
    }
    wk_emulator_close(emulator);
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
