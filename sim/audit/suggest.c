#include "audit/suggest.h"

#include "audit/places.h"
#include "base/demangle.h"
#include "image/bytes.h"
#include "image/origin.h"
#include "result/text.h"

#include <dwarf.h>
#include <elf.h>
#include <inttypes.h>

#define INDENT "          "

struct writer {
    FILE *out;
    struct wk_machine *machine;
    const struct wk_arch *arch;
    const struct wk_convention *convention;
    uint64_t heirlooms;
    bool sp_varies; /* somewhere in the function */
    struct wk_whereabouts now[64];
    bool is_signed;
};

/* As the GNU assembler takes it. Targets whose assemblers number registers get numbers. */
static void put_register(const struct writer *writer, int32_t number)
{
    const uint32_t machine = writer->arch->target.elf_machine;
    const int32_t dense = wk_dense_number(writer->arch, number);
    if (dense == WK_REG_NONE || machine == EM_PPC || machine == EM_MIPS || machine == EM_S390)
        fprintf(writer->out, "%" PRId32, number);
    else
        fprintf(writer->out, "%s%s", writer->arch->target.link == WK_REG_NONE ? "%" : "",
                writer->arch->registers[dense].name);
}

static void start_directive(const struct writer *writer, const char *name, int32_t number)
{
    fprintf(writer->out, INDENT ".cfi_%s ", name);
    put_register(writer, number);
}

/* For a place that only an expression can name. */
static void put_escape(const struct writer *writer, int32_t column,
                       const struct wk_whereabouts *place)
{
    wk_bytes expression = {0};
    WK_APPEND(&expression, (uint8_t)(DW_OP_breg0 + place->reg));
    wk_put_sleb(&expression, place->offset);
    wk_bytes bytes = {0};
    if (column == WK_CFA_COLUMN) {
        WK_APPEND(&expression, DW_OP_deref);
        WK_APPEND(&expression, DW_OP_consts);
        wk_put_sleb(&expression, place->addend);
        WK_APPEND(&expression, DW_OP_plus);
        WK_APPEND(&bytes, DW_CFA_def_cfa_expression);
    } else {
        WK_APPEND(&bytes, DW_CFA_expression);
        wk_put_uleb(&bytes, (uint64_t)column);
    }
    wk_put_uleb(&bytes, expression.count);
    wk_put_bytes(&bytes, expression.items, expression.count);
    fputs(INDENT ".cfi_escape", writer->out);
    WK_EACH (byte, &bytes)
        fprintf(writer->out, "%s 0x%02x", byte == bytes.items ? "" : ",", *byte);
    fputs("  /* ", writer->out);
    if (column == WK_CFA_COLUMN)
        fputs("CFA", writer->out);
    else
        put_register(writer, column);
    fprintf(writer->out, " = [%s%+" PRId64 "]", writer->arch->registers[place->reg].name,
            place->offset);
    if (place->addend)
        fprintf(writer->out, "%+" PRId64, place->addend);
    fputs(" */", writer->out);
    free(expression.items);
    free(bytes.items);
}

static void put_cfa(const struct writer *writer, const struct wk_whereabouts *place)
{
    const struct wk_whereabouts *now = &writer->now[WK_CFA_BIT];
    if (place->kind == WK_LOCATION_UNDEFINED) {
        fputs(INDENT "/* no one rule gives the CFA here on every way */", writer->out);
    } else if (place->kind == WK_LOCATION_AT_REGISTER) {
        put_escape(writer, WK_CFA_COLUMN, place);
    } else if (now->kind == place->kind && now->reg == place->reg) {
        fprintf(writer->out, INDENT ".cfi_def_cfa_offset %" PRId64, place->offset);
    } else {
        start_directive(writer, "def_cfa", place->reg);
        fprintf(writer->out, ", %" PRId64, place->offset);
    }
}

static void put_saved(const struct writer *writer, const struct wk_whereabouts *place)
{
    const int32_t column = place->bit == WK_RETURN_ADDRESS_BIT
                               ? writer->arch->return_column
                               : wk_register_of_bit(writer->convention, place->bit);
    if (place->kind == WK_LOCATION_AT_REGISTER) {
        put_escape(writer, column, place);
    } else if (place->kind == WK_LOCATION_AT_CFA) {
        start_directive(writer, "offset", column);
        fprintf(writer->out, ", %" PRId64, place->offset);
    } else if (place->kind == WK_LOCATION_REGISTER) {
        start_directive(writer, "register", column);
        fputs(", ", writer->out);
        put_register(writer, place->reg);
    } else {
        start_directive(writer, place->kind == WK_LOCATION_UNDEFINED ? "undefined" : "restore",
                        column);
    }
}

static bool is_same(const struct wk_whereabouts *a, const struct wk_whereabouts *b)
{
    return a->kind == b->kind && a->reg == b->reg && a->offset == b->offset &&
           a->addend == b->addend;
}

/* Where sp varies, the ways that were tried may have agreed on it by chance. */
static int merit_of(const struct writer *writer, const struct wk_whereabouts *place)
{
    const struct wk_target *target = &writer->arch->target;
    const bool is_now = is_same(place, &writer->now[place->bit]);
    if (place->bit != WK_CFA_BIT)
        return place->kind == WK_LOCATION_AT_CFA      ? 6 + is_now
               : place->kind == WK_LOCATION_UNCHANGED ? 4
                                                      : is_now;
    if (place->kind != WK_LOCATION_REGISTER)
        return is_now;
    if (place->reg == target->sp)
        return writer->sp_varies ? 4 : 8;
    return (wk_saved_index(target, place->reg) >= 0 ? 5 + (place->reg == target->fp) : 2) + is_now;
}

static void put_change(struct writer *writer, const struct wk_sighting *sighting, int bit)
{
    struct wk_whereabouts best = {.bit = bit, .kind = WK_LOCATION_UNDEFINED};
    WK_EACH (place, &sighting->places)
        if (place->bit == bit && (best.kind == WK_LOCATION_UNDEFINED ||
                                  merit_of(writer, place) > merit_of(writer, &best)))
            best = *place;
    if (is_same(&best, &writer->now[bit]))
        return;
    if (bit == WK_CFA_BIT)
        put_cfa(writer, &best);
    else
        put_saved(writer, &best);
    fputc('\n', writer->out);
    writer->now[bit] = best;
}

static void put_changes(struct writer *writer, const struct wk_sighting *sighting)
{
    put_change(writer, sighting, WK_CFA_BIT);
    for (uint64_t left = writer->heirlooms; left; left &= left - 1)
        put_change(writer, sighting, __builtin_ctzll(left));
    if (sighting->is_signed != writer->is_signed)
        fputs(INDENT ".cfi_negate_ra_state\n", writer->out);
    writer->is_signed = sighting->is_signed;
}

static bool counts_from_sp(const struct wk_sighting *sighting, int32_t sp)
{
    WK_EACH (place, &sighting->places)
        if (place->bit == WK_CFA_BIT && place->kind == WK_LOCATION_REGISTER && place->reg == sp)
            return true;
    return false;
}

/* As .cfi_startproc leaves things. */
static void start_rules(struct writer *writer)
{
    const struct wk_target *target = &writer->arch->target;
    const int64_t pushed = target->link == WK_REG_NONE ? target->word_size : 0;
    writer->now[WK_CFA_BIT] = (struct wk_whereabouts){WK_CFA_BIT, WK_LOCATION_REGISTER, target->sp,
                                                      target->cfa_offset + pushed, 0};
    if (pushed)
        writer->now[WK_RETURN_ADDRESS_BIT] =
            (struct wk_whereabouts){WK_RETURN_ADDRESS_BIT, WK_LOCATION_AT_CFA, 0, -pushed, 0};
    fputs(INDENT ".cfi_startproc\n", writer->out);
}

static void put_target(const struct writer *writer, const struct wk_survey *survey, uint64_t target)
{
    const struct wk_place place = wk_machine_place(writer->machine, target);
    const char *import = wk_image_plt_import(survey->image, target - survey->bias);
    char *name = wk_demangled(import ? import : place.function);
    if (import || target == place.start)
        fprintf(writer->out, " <%s>", name);
    else if (place.loaded)
        fprintf(writer->out, " <%s+0x%" PRIx64 ">", name, target - place.start);
    free(name);
}

static void put_listing(struct writer *writer, const struct wk_survey *survey,
                        const struct wk_piece *piece, uint64_t origin,
                        const struct wk_map *sightings)
{
    struct wk_disassembler *disassembler = wk_disassembler_create();
    start_rules(writer);
    for (uint64_t address = piece->start; address < piece->end; address++) {
        const struct wk_sighting *sighting = wk_map_get(sightings, address);
        const uint8_t marks = wk_marks_of(survey, address);
        if (!(marks & WK_AT_INSTRUCTION) || (!sighting && (marks & (WK_AT_FILLER | WK_AT_DATA))))
            continue;
        if (sighting)
            put_changes(writer, sighting);
        const uint32_t mode = (marks & WK_AT_THUMB) != 0;
        uint8_t code[WK_DECODED_BYTES];
        char text[160];
        const struct wk_course course = wk_decode_at(survey, address | mode, code, NULL);
        const uint64_t target = wk_code_address(survey, course.target);
        const bool stays = course.is_direct && target >= origin && target < piece->end;
        wk_disassemble(disassembler, survey->modes[mode], code, sizeof code,
                       stays ? address - origin : address, text, sizeof text);
        fprintf(writer->out, "+0x%-6" PRIx64 " %s", address - origin, text);
        if (course.is_direct && !stays)
            put_target(writer, survey, target);
        fputs(sighting ? "\n" : "  /* not reached */\n", writer->out);
    }
    fputs(INDENT ".cfi_endproc\n", writer->out);
    wk_disassembler_destroy(disassembler);
}

char *wk_suggest(const struct wk_audit *audit, struct wk_machine *machine,
                 struct wk_workbench *benches, const struct wk_piece *piece, uint64_t origin)
{
    const uint64_t entry = (uintptr_t)wk_map_get(&audit->roots, piece->start);
    if (!entry)
        return NULL;
    struct wk_map sightings = {0};
    for (size_t i = 0; i < WK_SUGGESTING_BENCHES; i++)
        wk_sight(&sightings, audit->survey, benches[i].sandbox,
                 wk_workbench_explore(&benches[i], audit, entry), piece);
    const struct wk_sandbox *sandbox = benches->sandbox;
    struct wk_text_stream stream;
    struct writer writer = {.out = wk_text_stream_open(&stream),
                            .machine = machine,
                            .arch = sandbox->arch,
                            .convention = sandbox->convention,
                            .heirlooms = sandbox->all_heirlooms};
    for (uint64_t address = piece->start; address < piece->end; address++) {
        const struct wk_sighting *sighting = wk_map_get(&sightings, address);
        writer.sp_varies |= sighting && !counts_from_sp(sighting, sandbox->target->sp);
    }
    put_listing(&writer, audit->survey, piece, origin, &sightings);
    wk_map_clear(&sightings, wk_sighting_destroy);
    return wk_text_stream_close(&stream);
}
