/* The disassembly around pc, and the call that is blamed if that is elsewhere. */
#include "base/demangle.h"
#include "base/names.h"
#include "explain/scene.h"
#include "result/text.h"

enum {
    BEFORE = 4,
    AFTER = 3,
    MAX_SWEEP = 1 << 18,
    TEXT_SIZE = 160
};

/* 0 where there is no code. */
static uint32_t decode(const struct wk_scene *scene, const struct wk_arch *arch, uint64_t address,
                       char text[TEXT_SIZE])
{
    const struct wk_region *region = wk_machine_region(scene->machine, address);
    if (!region)
        return 0;
    return wk_disassemble(scene->painter->disassembler, arch,
                          region->host + (address - region->start), region->end - address, address,
                          text, TEXT_SIZE);
}

/* Instructions vary in length, so the way back is to decode forwards from the function's start. */
static uint64_t first_shown(const struct wk_scene *scene, uint64_t start, uint64_t pc)
{
    uint64_t recent[BEFORE];
    size_t count = 0;
    uint64_t address = start;
    char text[TEXT_SIZE];
    for (uint32_t size = 1; size && address < pc && pc - start <= MAX_SWEEP; address += size) {
        recent[count++ % BEFORE] = address;
        size = decode(scene, scene->arch, address, text);
    }
    return address == pc && count ? recent[count < BEFORE ? 0 : count % BEFORE] : pc;
}

static json_t *verdict_names(uint32_t verdicts)
{
    json_t *names = json_array();
    for (uint32_t verdict = 0; verdict < WK_VERDICT_COUNT; verdict++)
        if (verdicts >> verdict & 1)
            json_array_append_new(names, json_string(wk_verdict_names[verdict]));
    return names;
}

/* Adds the name of a function whose address ends the instruction. */
static json_t *with_target(const struct wk_scene *scene, const char *text)
{
    const char *operand = strrchr(text, ' ');
    const uint64_t address = operand ? strtoull(operand + 1 + (operand[1] == '#'), NULL, 0) : 0;
    const struct wk_place place = wk_machine_place(scene->machine, address);
    if (!place.is_function || place.start != address)
        return wk_json_text(text);
    char *name = wk_demangled(place.function);
    json_t *named = wk_json_take(wk_format("%s <%s>", text, name));
    free(name);
    return named;
}

static json_t *row_for(const struct wk_scene *scene, uint64_t address, const char *text,
                       const char *mark)
{
    const uint32_t verdicts = address == scene->snapshot->pc
                                  ? 1U << scene->attempt.verdict
                                  : scene->review->verdicts_at(scene->review->context, address);
    return json_pack("{so so so so* ss*}", "at",
                     wk_json_take(wk_scene_place(scene, address, false)), "text",
                     with_target(scene, text), "verdicts", verdict_names(verdicts), "rule",
                     wk_json_take(wk_rule_text_at(scene->painter->rules, scene->moment,
                                                  scene->review->config, address)),
                     "mark", mark);
}

static void add_blamed_call(const struct wk_scene *scene, json_t *rows)
{
    const uint32_t frame = scene->attempt.blamed_frame;
    if (!wk_is_fault(scene->attempt.verdict) || frame == 0 || frame >= scene->depth)
        return;
    /* The finding has its text, in whichever instruction set the caller runs. */
    const struct wk_finding *finding = scene->review->finding;
    const uint64_t address = scene->truth[frame].instruction;
    if (finding && finding->instruction && finding->address == address)
        json_array_append_new(rows, row_for(scene, address, finding->instruction, "blamed"));
}

json_t *wk_scene_code(const struct wk_scene *scene)
{
    const uint64_t pc = scene->snapshot->pc;
    const struct wk_place place = wk_machine_place(scene->machine, pc);
    json_t *rows = json_array();
    uint64_t address = place.is_function ? first_shown(scene, place.start, pc) : pc;
    for (uint32_t after = 0; after <= AFTER && (address <= pc || address < place.end);) {
        char text[TEXT_SIZE];
        const uint32_t size = decode(scene, scene->arch, address, text);
        if (!size)
            break;
        json_array_append_new(rows, row_for(scene, address, text, address == pc ? "pc" : NULL));
        after += address >= pc;
        address += size;
    }
    add_blamed_call(scene, rows);
    return rows;
}
