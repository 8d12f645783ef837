/* The files that the kernel makes up: /dev, /proc and /sys, and an empty /tmp. */
#include "machine/linux/file_mappings.h"
#include "machine/linux/paths.h"
#include "machine/linux/scheduler.h"

#include <elf.h>

#define TEXT_OF(number) #number
#define NUMBERED(before, number, after) before TEXT_OF(number) after
#define SELF "/proc/self"

/* The address after the list of pointers at `at`. Each string goes to `out`, unless that is NULL.
 */
static uint64_t pass_strings(struct wk_machine *machine, uint64_t at, FILE *out)
{
    char text[PATH_MAX];
    for (uint64_t string; wk_machine_read_word(machine, at, &string) && string;
         at += wk_word_size(machine))
        if (out && !wk_string_in(machine, string, text))
            fwrite(text, 1, strlen(text) + 1, out);
    return at + wk_word_size(machine);
}

static uint64_t pass_arguments(struct wk_machine *machine, FILE *out)
{
    return pass_strings(machine, machine->process->first_sp + wk_word_size(machine), out);
}

static void write_arguments(struct wk_machine *machine, FILE *out)
{
    pass_arguments(machine, out);
}

static void write_environment(struct wk_machine *machine, FILE *out)
{
    pass_strings(machine, pass_arguments(machine, NULL), out);
}

static void write_auxiliary_vector(struct wk_machine *machine, FILE *out)
{
    const size_t size = 2 * (size_t)wk_word_size(machine);
    uint8_t entry[2 * sizeof(uint64_t)];
    for (uint64_t at = pass_strings(machine, pass_arguments(machine, NULL), NULL);
         wk_machine_read(machine, at, entry, size); at += size) {
        fwrite(entry, 1, size, out);
        if (wk_load_integer(&machine->arch->target, entry, size / 2) == AT_NULL)
            break;
    }
}

static void write_name(struct wk_machine *machine, FILE *out)
{
    fprintf(out, "%s\n", machine->process->thread->name);
}

static uint64_t resident_pages(const struct wk_machine *machine)
{
    return WK_MIN(machine->memory.mapped, WK_MEMORY_BYTES) / WK_PAGE;
}

/* The 52 fields of proc(5). The JVM finds its first stack by the 28th. */
static void write_stat(struct wk_machine *machine, FILE *out)
{
    const struct wk_process *process = machine->process;
    const uint64_t fields[53] = {[4] = WK_GUEST_PID - 1,
                                 [5] = WK_GUEST_PID,
                                 [6] = WK_GUEST_PID,
                                 [14] = process->cpu_time / (10 * WK_MILLISECOND),
                                 [18] = 20,
                                 [20] = process->threads.count,
                                 [23] = machine->memory.mapped,
                                 [24] = resident_pages(machine),
                                 [28] = process->first_sp};
    fprintf(out, "%d (%s) R", WK_GUEST_PID, process->threads.items[0]->name);
    for (size_t i = 4; i < WK_COUNT(fields); i++)
        fprintf(out, " %" PRIu64, fields[i]);
    fputc('\n', out);
}

static void write_statm(struct wk_machine *machine, FILE *out)
{
    fprintf(out, "%" PRIu64 " %" PRIu64 " 0 0 0 0 0\n", machine->memory.mapped / WK_PAGE,
            resident_pages(machine));
}

static void write_status(struct wk_machine *machine, FILE *out)
{
    const struct wk_process *process = machine->process;
    fprintf(out,
            "Name:\t%s\nState:\tR "
            "(running)\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\nVmSize:\t%" PRIu64
            " kB\nVmRSS:\t%" PRIu64 " kB\nThreads:\t%zu\n",
            process->threads.items[0]->name, WK_GUEST_PID, WK_GUEST_PID, WK_GUEST_PID - 1,
            machine->memory.mapped >> 10, resident_pages(machine) * WK_PAGE >> 10,
            process->threads.count);
}

static void write_memory(struct wk_machine *machine, FILE *out)
{
    (void)machine;
    static const char *const names[] = {"MemTotal", "MemFree", "MemAvailable"};
    for (size_t i = 0; i < WK_COUNT(names); i++)
        fprintf(out, "%s: %" PRIu64 " kB\n", names[i], WK_MEMORY_BYTES >> 10);
}

static void write_processors(struct wk_machine *machine, FILE *out)
{
    (void)machine;
    fputs("0\n", out);
}

/* The folders above these exist too. */
static const struct {
    const char *path;
    enum wk_open_kind kind;
    void (*write)(struct wk_machine *machine, FILE *out);
} entries[] = {
    {"/dev/stdin", WK_OPEN_INPUT, NULL},
    {"/dev/stdout", WK_OPEN_OUTPUT, NULL},
    {"/dev/stderr", WK_OPEN_OUTPUT, NULL},
    {"/dev/null", WK_OPEN_NULL, NULL},
    {"/dev/zero", WK_OPEN_ZERO, NULL},
    {"/dev/random", WK_OPEN_RANDOM, NULL},
    {"/dev/urandom", WK_OPEN_RANDOM, NULL},
    {"/dev/shm", WK_OPEN_FOLDER, NULL},
    {"/proc/meminfo", WK_OPEN_TEXT, write_memory},
    {SELF "/auxv", WK_OPEN_TEXT, write_auxiliary_vector},
    {SELF "/cmdline", WK_OPEN_TEXT, write_arguments},
    {SELF "/comm", WK_OPEN_TEXT, write_name},
    {SELF "/environ", WK_OPEN_TEXT, write_environment},
    {SELF "/exe", WK_OPEN_FILE, NULL},
    {SELF "/fd", WK_OPEN_FOLDER, NULL},
    {SELF "/maps", WK_OPEN_TEXT, wk_file_mappings_describe},
    {SELF "/stat", WK_OPEN_TEXT, write_stat},
    {SELF "/statm", WK_OPEN_TEXT, write_statm},
    {SELF "/status", WK_OPEN_TEXT, write_status},
    {SELF "/task", WK_OPEN_FOLDER, NULL},
    {"/sys/devices/system/cpu/online", WK_OPEN_TEXT, write_processors},
    {"/sys/devices/system/cpu/possible", WK_OPEN_TEXT, write_processors},
    {NUMBERED("/tmp/perf-", WK_GUEST_PID, ".map"), WK_OPEN_PERF_MAP, NULL},
};

/* What follows `prefix` and a number in the path; NULL if it does not start so. */
static const char *after_number(const char *path, const char *prefix, uint32_t *number)
{
    const size_t length = strlen(prefix);
    char *end;
    if (strncmp(path, prefix, length) != 0 || path[length] < '0' || path[length] > '9')
        return NULL;
    const unsigned long value = strtoul(path + length, &end, 10);
    *number = (uint32_t)WK_MIN(value, (unsigned long)UINT32_MAX);
    return !*end || *end == '/' ? end : NULL;
}

static void move_under_self(char *path, const char *rest)
{
    char *moved = wk_format(SELF "%s", rest);
    snprintf(path, PATH_MAX, "%s", moved);
    free(moved);
}

/* The process's folder also goes by its id, and by those of its threads. */
static void use_own_name(const struct wk_process *process, char *path)
{
    uint32_t id;
    const char *rest = after_number(path, "/proc/", &id);
    if (rest && wk_thread_with_id(process, id))
        move_under_self(path, rest);
    if (wk_path_is_within(path, "/proc/thread-self"))
        move_under_self(path, path + strlen("/proc/thread-self"));
    rest = after_number(path, SELF "/task/", &id);
    if (rest && wk_thread_with_id(process, id))
        move_under_self(path, rest);
}

/* A static program is told that it lies in the root, so that its steps do not depend on its folder.
 * The dynamic loader needs the real one, for $ORIGIN. */
static const char *program_as_shown(const struct wk_process *process)
{
    const char *program = wk_files_program(process->files);
    return !program || process->interpreter ? program : strrchr(program, '/');
}

static bool find_program(const struct wk_process *process, struct wk_node *node)
{
    const char *program = wk_files_program(process->files);
    node->kind = WK_OPEN_FILE;
    node->file = program ? wk_files_find(process->files, program) : NULL;
    return node->file;
}

static bool find_descriptor(const struct wk_process *process, uint32_t number, struct wk_node *node)
{
    struct wk_open_file *open = wk_descriptor_get(process, number);
    if (!open)
        return false;
    node->kind = open->kind;
    node->file = open->file;
    node->descriptor = open;
    node->link = open->path ? open->path : "anon_inode:[walkcheck]";
    return true;
}

bool wk_made_up_find(struct wk_machine *machine, struct wk_node *node)
{
    const struct wk_process *process = machine->process;
    const char *program = program_as_shown(process);
    use_own_name(process, node->path);
    uint32_t number;
    const char *rest = after_number(node->path, SELF "/fd/", &number);
    if (rest)
        return !*rest && find_descriptor(process, number, node);
    if (strcmp(node->path, SELF "/exe") == 0) {
        node->link = program;
        return find_program(process, node);
    }
    if (program && strcmp(node->path, program) == 0 && !wk_files_find(process->files, program))
        return find_program(process, node);
    for (size_t i = 0; i < WK_COUNT(entries); i++) {
        if (wk_path_is_within(entries[i].path, node->path)) {
            const bool is_above = wk_path_under(entries[i].path, node->path);
            node->kind = is_above ? WK_OPEN_FOLDER : entries[i].kind;
            node->write = is_above ? NULL : entries[i].write;
            return true;
        }
    }
    return false;
}

void wk_made_up_list(const struct wk_process *process, const char *path, wk_file_names *names)
{
    for (size_t i = 0; i < WK_COUNT(entries); i++) {
        const char *rest = wk_path_under(entries[i].path, path);
        if (rest && (entries[i].kind != WK_OPEN_PERF_MAP || strchr(rest, '/')))
            WK_APPEND(names, wk_format("%.*s", (int)strcspn(rest, "/"), rest));
    }
    for (size_t i = 0; strcmp(path, SELF "/fd") == 0 && i < process->descriptors.count; i++)
        WK_APPEND(names, wk_format("%zu", i));
    for (size_t i = 0; strcmp(path, SELF "/task") == 0 && i < process->threads.count; i++)
        WK_APPEND(names, wk_format("%" PRIu32, process->threads.items[i]->id));
}
