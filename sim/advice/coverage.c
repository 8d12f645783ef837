#include "advice/coverage.h"

#include "truth/sites.h"

#include <inttypes.h>
#include <stdio.h>

struct measurer {
    const struct wk_job *job;
    struct wk_moment *moment;
    struct wk_run **runs;
    struct wk_disassembler *disassembler;
    struct wk_formats formats;
    size_t *capacities; /* of each run's array */
};

/* What assemblers align with. It counts only if it ran. */
static bool is_filler(const char *text)
{
    static const char *const fillers[] = {
        "nop",        "c.nop",          "int3",           "xchg ax, ax",
        "mov r8, r8", "lea esi, [esi]", "lea edi, [edi]", "mov esi, esi",
        "bcr 0, %r7"};
    for (size_t i = 0; i < WK_COUNT(fillers); i++)
        if (strncmp(text, fillers[i], strlen(fillers[i])) == 0)
            return true;
    return false;
}

/* On ARM, mapping symbols say best which instruction set is where, and then the function's own. */
static const struct wk_arch *instruction_set(const struct wk_image *image,
                                             const struct wk_symbol *function,
                                             enum wk_content content)
{
    const uint64_t mode_bit =
        content == WK_CONTENT_UNMARKED ? function->mode_bit : content == WK_CONTENT_THUMB;
    return wk_arch_in_mode(wk_image_arch(image), mode_bit);
}

void wk_tally_instruction(struct wk_coverage_tally *tally, uint64_t offset, bool checked)
{
    tally->instructions++;
    tally->checked += checked;
    if (!checked && tally->in_gap)
        tally->unreached.items[tally->unreached.count - 1].end = offset;
    else if (!checked)
        WK_APPEND(&tally->unreached, (struct wk_range){offset, offset});
    tally->in_gap = !checked;
    if (checked)
        return;
    while (tally->missed.count <= offset / 4)
        WK_APPEND(&tally->missed, 0);
    tally->missed.items[offset / 4] |= (uint8_t)(1U << offset % 4);
}

static struct wk_coverage_tally sweep(struct measurer *measurer, const struct wk_loaded *loaded,
                                      const struct wk_symbol *function)
{
    struct wk_coverage_tally tally = {0};
    for (uint64_t address = function->start; address < function->end;) {
        const bool checked = wk_moment_checks_at(measurer->moment, address + loaded->module.bias);
        const enum wk_content content = wk_image_content_at(loaded->image, address);
        const struct wk_arch *arch = instruction_set(loaded->image, function, content);
        size_t available;
        const uint8_t *code = wk_image_bytes_at(loaded->image, address, &available);
        if (!code || !available)
            break;
        if (content == WK_CONTENT_DATA && !checked) {
            address++;
            continue;
        }
        char text[160];
        const uint32_t size = wk_disassemble(measurer->disassembler, arch, code, available, address,
                                             text, sizeof text);
        if (checked || !is_filler(text))
            wk_tally_instruction(&tally, address - function->start, checked);
        address += size;
    }
    return tally;
}

static char *ranges_text(const struct wk_coverage_tally *tally)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = tally->unreached.count ? open_memstream(&text, &size) : NULL;
    if (!stream)
        return NULL;
    WK_EACH (range, &tally->unreached) {
        fprintf(stream, "%s0x%" PRIx64, range == tally->unreached.items ? "" : ", ", range->start);
        if (range->end != range->start)
            fprintf(stream, "..0x%" PRIx64, range->end);
    }
    fclose(stream);
    return text;
}

static char *missed_text(const struct wk_coverage_tally *tally)
{
    if (!tally->checked || !tally->missed.count)
        return NULL;
    char *text = wk_zalloc(tally->missed.count + 1, 1);
    for (size_t i = 0; i < tally->missed.count; i++)
        text[i] = "0123456789abcdef"[tally->missed.items[i]];
    return text;
}

bool wk_has_table(const struct wk_formats *formats, struct wk_moment *moment,
                  const struct wk_walker *walker, uint64_t address)
{
    struct wk_snapshot *snapshot = wk_moment_snapshot(moment);
    const size_t format = wk_format_read_by(formats, walker, snapshot, address);
    const struct wk_rule *rule = wk_rule_at(formats->tables[format], snapshot, address);
    return rule && !rule->is_default;
}

struct wk_function_coverage *wk_coverage_from(const struct wk_coverage_tally *tally,
                                              const struct wk_place *place, bool has_table)
{
    const struct wk_function_coverage coverage = {
        .function = wk_strdup(place->function),
        .module = wk_strdup(place->module),
        .instructions = tally->instructions,
        .checked = tally->checked,
        .has_table = has_table,
        .unreached = ranges_text(tally),
        .which = wk_which_function(place),
        .missed = missed_text(tally),
    };
    return wk_copy(&coverage, sizeof coverage);
}

void wk_tally_clear(struct wk_coverage_tally *tally)
{
    free(tally->unreached.items);
    free(tally->missed.items);
}

static void measure(struct measurer *measurer, const struct wk_loaded *loaded,
                    const struct wk_symbol *function)
{
    const uint64_t start = function->start + loaded->module.bias;
    const struct wk_place place = wk_machine_place(wk_moment_machine(measurer->moment), start);
    struct wk_coverage_tally tally = sweep(measurer, loaded, function);
    for (size_t i = 0; i < measurer->job->config_count && tally.instructions; i++) {
        struct wk_run *run = measurer->runs[i];
        if (run->status == WK_RUN_NOT_APPLICABLE)
            continue;
        run->coverage = wk_make_room(run->coverage, run->coverage_count, &measurer->capacities[i],
                                     sizeof *run->coverage);
        run->coverage[run->coverage_count++] =
            wk_coverage_from(&tally, &place,
                             wk_has_table(&measurer->formats, measurer->moment,
                                          measurer->job->configs[i].walker, start));
    }
    wk_tally_clear(&tally);
}

static bool was_checked(const struct measurer *measurer, const struct wk_loaded *loaded,
                        const struct wk_symbol *function)
{
    for (uint64_t address = function->start; address < function->end; address++)
        if (wk_moment_checks_at(measurer->moment, address + loaded->module.bias))
            return true;
    return false;
}

void wk_measure_coverage(const struct wk_job *job, struct wk_moment *moment, struct wk_run **runs)
{
    struct measurer measurer = {.job = job,
                                .moment = moment,
                                .runs = runs,
                                .formats = wk_formats_open(),
                                .disassembler = wk_disassembler_create(),
                                .capacities = wk_zalloc(job->config_count, sizeof(size_t))};
    const bool is_chosen = (job->settings.only && *job->settings.only) || job->settings.modules;
    const struct wk_loaded *loaded;
    for (size_t index = 0; (loaded = wk_machine_module(wk_moment_machine(moment), index));
         index++) {
        size_t count;
        const struct wk_symbol *functions = wk_image_functions(loaded->image, &count);
        /* Modules that walkcheck supplies, such as the stubs of a call, are not the user's. */
        if (loaded->image != job->launch.image && !loaded->module.path)
            continue;
        for (size_t i = 0; i < count; i++)
            if ((is_chosen || loaded->image == job->launch.image ||
                 was_checked(&measurer, loaded, &functions[i])) &&
                wk_selects(job, wk_moment_machine(moment),
                           functions[i].start + loaded->module.bias))
                measure(&measurer, loaded, &functions[i]);
    }
    wk_formats_close(&measurer.formats);
    wk_disassembler_destroy(measurer.disassembler);
    free(measurer.capacities);
}
