/* From a scenario to an ELF file: two passes of its runtime, then the tables and the notes. */
#include "runtime/assembly.h"

struct pass {
    struct wk_builder builder;
    struct wk_assembly assembly;
};

static struct wk_notes *start_notes(const struct wk_scenario *scenario, const struct wk_arch *arch)
{
    const int64_t fill = scenario->common[WK_SET_STACK_FILL].number;
    struct wk_notes *notes = WK_NEW(struct wk_notes);
    notes->name = wk_strdup(scenario->name);
    notes->arch = wk_strdup(arch->target.name);
    notes->annotations.runtime = wk_strdup(scenario->vocabulary->runtime);
    notes->annotations.stack_register = arch->target.sp;
    notes->annotations.link_register = arch->target.link;
    notes->stack_fill =
        fill ? wk_strdup(wk_common_settings.fields[WK_SET_STACK_FILL].choices[fill]) : NULL;
    notes->clobber_below_sp = scenario->common[WK_SET_CLOBBER].number;
    return notes;
}

static void run_pass(struct pass *pass, const struct wk_scenario *scenario,
                     const struct wk_arch *arch, const wk_addresses *first_pass,
                     struct wk_error *error)
{
    pass->assembly = (struct wk_assembly){
        .error = error, .first_pass = first_pass, .code = {.origin = WK_TEXT_ADDRESS}};
    pass->builder = (struct wk_builder){
        .scenario = scenario,
        .arch = arch,
        .word = arch->target.word_size,
        .sp = arch->target.sp,
        .fp = arch->target.fp,
        .link = arch->target.link,
        .t0 = arch->temporaries[0],
        .t1 = arch->temporaries[1],
        .t2 = arch->temporaries[2],
        .notes = start_notes(scenario, arch),
        .assembly = &pass->assembly,
    };
    wk_reserve_labels(&pass->builder);
    wk_runtime_named(scenario->vocabulary->runtime)->emit(&pass->builder);
}

static void clear_pass(struct pass *pass)
{
    struct wk_assembly *a = &pass->assembly;
    WK_EACH (symbol, &a->symbols)
        free(symbol->name);
    free(a->labels.items);
    free(a->steps.items);
    free(a->procedures.items);
    free(a->symbols.items);
    wk_exidx_clear(&a->exidx);
    free(a->rodata.items);
    free(a->data.items);
    wk_code_clear(&a->code);
    wk_notes_destroy(pass->builder.notes);
}

static void check_layout(struct wk_builder *b)
{
    const struct wk_assembly *a = b->assembly;
    const struct wk_position nowhere = {0};
    if (a->labels.count != a->first_pass->count ||
        memcmp(a->labels.items, a->first_pass->items, a->labels.count * sizeof(uint64_t)) != 0)
        wk_build_fail(b, nowhere, "the runtime's two passes gave different code");
    if (a->is_open || !a->entry)
        wk_build_fail(b, nowhere, "the runtime left a function open, or made no start stub");
    if (a->code.out_of_reach)
        wk_build_fail(b, nowhere, "a branch cannot reach its target; make the function smaller");
}

static bool has_function(const struct wk_assembly *a, const char *name)
{
    WK_EACH (procedure, &a->procedures)
        if (strcmp(a->symbols.items[procedure->symbol].name, name) == 0)
            return true;
    return false;
}

static void add_expectation(struct wk_builder *b, const struct wk_claim *claim)
{
    struct wk_expectation expectation = claim->expectation;
    if (expectation.required && expectation.function &&
        !has_function(b->assembly, expectation.function))
        wk_build_fail(b, claim->position, "this scenario has no code named `%s`",
                      expectation.function);
    char *text = wk_claim_print(claim);
    expectation.walker = wk_strdup(expectation.walker);
    expectation.cause = wk_strdup(expectation.cause);
    expectation.function = wk_strdup(expectation.function);
    expectation.origin = wk_format("%s:%u: %s", b->scenario->path, claim->position.line, text);
    free(text);
    WK_APPEND(&b->notes->expectations, expectation);
}

static uint8_t *write_image(struct wk_builder *b, struct wk_eh_frame *frame,
                            struct wk_sframe_writer *sframe, bool stripped, size_t *size)
{
    struct wk_assembly *a = b->assembly;
    const uint64_t tables = WK_RODATA_ADDRESS + a->rodata.count;
    const wk_bytes header = wk_eh_frame_finish(frame, tables);
    const bool any = frame->entries.count;
    const uint64_t sframe_address = wk_round_up(tables + header.count + frame->bytes.count, 8);
    const wk_bytes simple = wk_sframe_finish(sframe, sframe_address);
    const uint64_t extab_address = wk_round_up(sframe_address + simple.count, 4);
    wk_bytes extab;
    wk_bytes exidx;
    wk_exidx_write(&a->exidx, extab_address, &extab, &exidx);
    const struct wk_elf_plan plan = {
        .arch = b->arch,
        .entry = a->entry,
        .parts =
            {
                [WK_PART_TEXT] = {a->code.bytes.items, a->code.bytes.count, WK_TEXT_ADDRESS},
                [WK_PART_RODATA] = {a->rodata.items, a->rodata.count, WK_RODATA_ADDRESS},
                [WK_PART_EH_FRAME_HDR] = {header.items, any ? header.count : 0, tables},
                [WK_PART_EH_FRAME] = {frame->bytes.items, any ? frame->bytes.count : 0,
                                      tables + header.count},
                [WK_PART_SFRAME] = {simple.items, simple.count, sframe_address},
                [WK_PART_EXTAB] = {extab.items, extab.count, extab_address},
                [WK_PART_EXIDX] = {exidx.items, exidx.count, extab_address + extab.count},
                [WK_PART_DATA] = {a->data.items, a->data.count, WK_DATA_ADDRESS},
                [WK_PART_BSS] = {NULL, a->reserved, WK_BSS_ADDRESS},
            },
        .symbols = a->symbols.items,
        .symbol_count = stripped ? 0 : a->symbols.count,
        .notes = b->notes,
    };
    uint8_t *elf = NULL;
    struct wk_error cause = {"the unwind tables are too large"};
    if (extab_address + extab.count + exidx.count <= WK_DATA_ADDRESS)
        elf = wk_elf_write(&plan, size, &cause);
    if (!elf)
        wk_build_fail(b, (struct wk_position){0}, "%s", cause.message);
    free(header.items);
    free(simple.items);
    free(extab.items);
    free(exidx.items);
    return elf;
}

static void finish(struct wk_builder *b, struct wk_unmarked *output)
{
    WK_EACH (claim, &b->scenario->claims)
        if (wk_arch_selected(b->arch, claim->on, claim->except))
            add_expectation(b, claim);
    if (b->assembly->status != WK_BUILD_DONE)
        return;
    struct wk_eh_frame frame;
    wk_eh_frame_begin(&frame, b->arch);
    struct wk_sframe_writer sframe = {.target = &b->arch->target};
    if (wk_derive_tables(b, &frame, &sframe))
        output->elf[0] = write_image(b, &frame, &sframe, false, &output->size[0]);
    else
        free(wk_sframe_finish(&sframe, 0).items);
    free(frame.bytes.items);
    free(frame.entries.items);
}

static void finish_unmarked(struct wk_builder *b, struct wk_unmarked *output)
{
    if (b->assembly->status != WK_BUILD_DONE)
        return;
    WK_EACH (mark, &b->notes->annotations.marks)
        free(mark->label);
    b->notes->annotations.marks.count = 0;
    /* A real program does not list its stacks, but clobbering has to stay inside each. */
    if (!b->scenario->common[WK_SET_CLOBBER].number)
        b->notes->annotations.stacks.count = 0;
    for (size_t i = 0; i < WK_COUNT(output->elf); i++) {
        struct wk_eh_frame frame;
        wk_eh_frame_begin(&frame, b->arch);
        output->elf[i] =
            write_image(b, &frame, &(struct wk_sframe_writer){0}, i == 1, &output->size[i]);
        free(frame.bytes.items);
    }
    const struct wk_assembly *a = b->assembly;
    for (size_t i = 0; i < a->steps.count; i++)
        if (a->steps.items[i].event != WK_EVENT_NONE)
            WK_APPEND(&output->events,
                      (struct wk_event){a->code.instructions.items[i], a->steps.items[i].event,
                                        a->steps.items[i].event_value});
}

static enum wk_build_status build(const struct wk_scenario *scenario, const struct wk_arch *arch,
                                  void (*write)(struct wk_builder *b, struct wk_unmarked *output),
                                  struct wk_unmarked *output, struct wk_error *error)
{
    *output = (struct wk_unmarked){0};
    if (!wk_arch_selected(arch, scenario->on, scenario->except)) {
        wk_fail(error, "the scenario's `only` line leaves out %s", arch->target.name);
        return WK_BUILD_NOT_APPLICABLE;
    }
    struct pass first;
    run_pass(&first, scenario, arch, NULL, error);
    enum wk_build_status status = first.assembly.status;
    if (status == WK_BUILD_DONE) {
        struct pass second;
        run_pass(&second, scenario, arch, &first.assembly.labels, error);
        check_layout(&second.builder);
        write(&second.builder, output);
        status = second.assembly.status;
        clear_pass(&second);
    }
    clear_pass(&first);
    return status;
}

enum wk_build_status wk_scenario_build(const struct wk_scenario *scenario,
                                       const struct wk_arch *arch, uint8_t **elf, size_t *size,
                                       struct wk_error *error)
{
    struct wk_unmarked output;
    const enum wk_build_status status = build(scenario, arch, finish, &output, error);
    *elf = output.elf[0];
    *size = output.size[0];
    return status;
}

enum wk_build_status wk_scenario_build_unmarked(const struct wk_scenario *scenario,
                                                const struct wk_arch *arch,
                                                struct wk_unmarked *program, struct wk_error *error)
{
    return build(scenario, arch, finish_unmarked, program, error);
}
