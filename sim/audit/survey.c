/* Finds the pieces: by symbols, by the ranges of unwind entries, and by what those call. */
#include "audit/sweep.h"

#include "image/origin.h"
#include "tables/formats.h"
#include "tables/listing.h"

#define MAX_SPAN ((uint64_t)1 << 31)

struct surveyor {
    struct wk_survey *survey;
    bool has_toolchain;
    WK_ARRAY(struct wk_range) code;  /* sections, or else segments */
    WK_ARRAY(struct wk_piece) found; /* and not yet among the survey's */
};

struct wk_course wk_decode_at(const struct wk_survey *survey, uint64_t pc, uint8_t *code,
                              struct wk_stand_in *stand_in)
{
    const uint64_t address = wk_code_address(survey, pc);
    size_t available;
    const uint8_t *bytes = wk_image_bytes_at(survey->image, address - survey->bias, &available);
    if (!bytes)
        return wk_plain(0);
    if (available >= WK_DECODED_BYTES) {
        memcpy(code, bytes, WK_DECODED_BYTES);
    } else {
        memset(code, 0, WK_DECODED_BYTES);
        memcpy(code, bytes, available);
    }
    const struct wk_course decoded =
        survey->decoders[wk_mode_of(survey, pc)](code, address, stand_in);
    return decoded.size <= available ? decoded : wk_plain(0);
}

/* How many pieces start at or below the address. */
static size_t pieces_up_to(const struct wk_survey *survey, uint64_t address)
{
    size_t low = 0;
    for (size_t high = survey->pieces.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (survey->pieces.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct wk_piece *wk_piece_at(const struct wk_survey *survey, uint64_t address)
{
    const size_t count = pieces_up_to(survey, address);
    return count && address < survey->pieces.items[count - 1].end ? &survey->pieces.items[count - 1]
                                                                  : NULL;
}

uint64_t wk_past_filler(const struct wk_survey *survey, const struct wk_piece *piece,
                        uint64_t address)
{
    const uint32_t telling = WK_AT_DATA | WK_AT_TARGET | WK_AT_CASE | WK_AT_PAD;
    for (; address < piece->end; address++) {
        const uint8_t marks = wk_marks_of(survey, address);
        if ((marks & telling) || (marks & (WK_AT_INSTRUCTION | WK_AT_FILLER)) == WK_AT_INSTRUCTION)
            break;
    }
    return address;
}

static int against_call_site(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_call_site *site = element;
    return address < site->start ? -1 : address >= site->end;
}

const struct wk_call_site *wk_call_site_at(const struct wk_survey *survey, uint64_t address)
{
    if (!survey->call_sites.count)
        return NULL;
    return bsearch(&address, survey->call_sites.items, survey->call_sites.count,
                   sizeof *survey->call_sites.items, against_call_site);
}

static void find_code(struct surveyor *surveyor)
{
    struct wk_survey *survey = surveyor->survey;
    const struct wk_image_layout *layout = wk_image_layout(survey->image);
    WK_EACH (segment, &layout->segments) {
        const uint64_t start = segment->address;
        const uint64_t end = start + segment->file_size;
        if (!(segment->permissions & WK_PROT_EXEC))
            continue;
        if (!layout->sections.count)
            WK_APPEND(&surveyor->code, (struct wk_range){start + survey->bias, end + survey->bias});
        WK_EACH (section, &layout->sections)
            if (section->is_code && section->start >= start && section->start < section->end &&
                section->end <= end)
                WK_APPEND(&surveyor->code, (struct wk_range){section->start + survey->bias,
                                                             section->end + survey->bias});
    }
    WK_EACH (code, &surveyor->code) {
        survey->span.start =
            survey->span.end ? WK_MIN(survey->span.start, code->start) : code->start;
        survey->span.end = WK_MAX(survey->span.end, code->end);
    }
}

/* Unless the code is in a piece already. An `end` of 0 is not known. */
static void offer(struct surveyor *surveyor, struct wk_piece piece)
{
    const struct wk_survey *survey = surveyor->survey;
    const struct wk_piece *known = wk_piece_at(survey, piece.start);
    if (known && (!(known->is_open_ended || known->may_hold_others) || known->start == piece.start))
        return;
    WK_EACH (code, &surveyor->code) {
        if (piece.start < code->start || piece.start >= code->end)
            continue;
        piece.is_open_ended = !piece.end;
        piece.end = piece.end ? WK_MIN(piece.end, code->end) : code->end;
        if (!surveyor->has_toolchain &&
            wk_image_origin(survey->image, piece.start - survey->bias) == WK_TOOLCHAIN_CODE)
            piece.kind = WK_PIECE_TOOLCHAIN;
        /* Nothing else parts stripped crt code from what follows it. */
        const struct wk_range crt =
            piece.is_open_ended ? wk_image_unnamed_crt(survey->image) : (struct wk_range){0};
        if (piece.start - survey->bias >= crt.start && piece.start - survey->bias < crt.end)
            piece.end = WK_MIN(piece.end, crt.end + survey->bias);
        else if (piece.start - survey->bias < crt.start)
            piece.end = WK_MIN(piece.end, crt.start + survey->bias);
        if (piece.end > piece.start)
            WK_APPEND(&surveyor->found, piece);
        return;
    }
}

static int by_start(const void *left, const void *right)
{
    const struct wk_piece *a = left;
    const struct wk_piece *b = right;
    return a->start != b->start ? WK_ORDER(a->start, b->start) : WK_ORDER(a->end, b->end);
}

/* Moves what was found among the pieces, each of which then ends before the next. */
static void admit(struct surveyor *surveyor)
{
    struct wk_survey *survey = surveyor->survey;
    WK_EACH (piece, &surveyor->found)
        WK_APPEND(&survey->pieces, *piece);
    surveyor->found.count = 0;
    WK_SORT(&survey->pieces, by_start);
    size_t kept = 0;
    WK_EACH (piece, &survey->pieces) {
        struct wk_piece *last = kept ? &survey->pieces.items[kept - 1] : NULL;
        if (last && last->start == piece->start)
            continue;
        if (last && last->end > piece->start) {
            last->end = piece->start;
            last->instructions = 0;
            last->has_dispatch = last->has_return = false;
        }
        survey->pieces.items[kept++] = *piece;
    }
    survey->pieces.count = kept;
}

static void offer_symbols(struct surveyor *surveyor)
{
    const struct wk_survey *survey = surveyor->survey;
    const struct wk_target *target = &survey->modes[0]->target;
    size_t count;
    const struct wk_symbol *symbols = wk_image_functions(survey->image, &count);
    for (const struct wk_symbol *symbol = symbols; count--; symbol++) {
        const char *suffix = strstr(symbol->name, ".cold");
        /* clang's `f.cold.1` is called, and gcc's `f.cold` is jumped to. */
        const enum wk_piece_kind kind = symbol->is_exported    ? WK_PIECE_FUNCTION
                                        : suffix && !suffix[5] ? WK_PIECE_FRAGMENT
                                                               : WK_PIECE_UNSURE;
        offer(surveyor,
              (struct wk_piece){.start = symbol->start + survey->bias,
                                .end = symbol->end + survey->bias,
                                .mode_bit = symbol->mode_bit,
                                .kind = kind,
                                .is_named = true,
                                .may_hold_others =
                                    target->platform != WK_PLATFORM_LINUX &&
                                    wk_image_stretch_at(survey->image, symbol->start).kind !=
                                        WK_STRETCH_ENTRY});
    }
}

static struct wk_section bytes_at(void *context, uint64_t address)
{
    const struct wk_survey *survey = ((const struct surveyor *)context)->survey;
    size_t available;
    const uint8_t *bytes = wk_image_bytes_at(survey->image, address - survey->bias, &available);
    return (struct wk_section){bytes, available, address};
}

/* Most A32 instructions run always, and so have 14 in their top four bits. */
static uint32_t guess_mode(struct surveyor *surveyor, uint64_t address)
{
    const struct wk_section code = bytes_at(surveyor, address);
    const bool is_a32 = address % 4 == 0 && code.size >= 8 && code.bytes[3] >> 4 == 14 &&
                        code.bytes[7] >> 4 == 14 && (code.bytes[1] < 0xe8 || code.bytes[1] > 0xe9);
    return is_a32 ? 0 : surveyor->survey->modes[1]->mode_bit;
}

static void offer_entry(void *context, uint64_t start, uint64_t end)
{
    struct surveyor *surveyor = context;
    start = wk_code_address(surveyor->survey, start);
    offer(surveyor,
          (struct wk_piece){.start = start, .end = end, .mode_bit = guess_mode(surveyor, start)});
}

static void add_call_site(void *context, uint64_t start, uint64_t end, uint64_t pad)
{
    struct wk_survey *survey = ((struct surveyor *)context)->survey;
    pad = wk_code_address(survey, pad);
    wk_mark(survey, pad, WK_AT_PAD);
    WK_APPEND(&survey->call_sites, (struct wk_call_site){start, end, pad});
}

static int by_call_site(const void *left, const void *right)
{
    return WK_ORDER(((const struct wk_call_site *)left)->start,
                    ((const struct wk_call_site *)right)->start);
}

static void offer_entries(struct surveyor *surveyor)
{
    struct wk_survey *survey = surveyor->survey;
    const struct wk_module module = wk_image_module(survey->image, survey->bias);
    const struct wk_listing listing = {.target = &wk_image_arch(survey->image)->target,
                                       .module = &module,
                                       .context = surveyor,
                                       .bytes_at = bytes_at,
                                       .entry = offer_entry,
                                       .landing_pad = add_call_site};
    size_t count;
    for (const struct wk_image_entry *entry = wk_image_entries(survey->image, &count); count--;
         entry++) {
        if (entry->lsda)
            wk_list_landing_pads(&listing, entry->start + survey->bias, entry->lsda + survey->bias);
        offer(surveyor,
              (struct wk_piece){.start = entry->start + survey->bias,
                                .end = entry->end + survey->bias,
                                .kind = entry->is_fragment ? WK_PIECE_FRAGMENT : WK_PIECE_UNSURE});
    }
    admit(surveyor);
    for (size_t i = 0; i < WK_TABLE_FORMATS; i++) {
        if (wk_table_formats[i]->list)
            wk_table_formats[i]->list(&listing);
        admit(surveyor);
    }
    WK_SORT(&survey->call_sites, by_call_site);
}

static bool is_data(const struct wk_survey *survey, uint64_t address)
{
    return (wk_marks_of(survey, address) & WK_AT_DATA) ||
           wk_image_content_at(survey->image, address - survey->bias) == WK_CONTENT_DATA;
}

/* Past padding and known data. */
static uint64_t start_of_gap(const struct wk_survey *survey, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course decoded =
            wk_decode_at(survey, start | survey->modes[1]->mode_bit, code, NULL);
        if (!decoded.is_filler && !is_data(survey, start))
            break;
        start += decoded.is_filler ? decoded.size : 1;
    }
    return start;
}

/* A gap may hold constants, or functions that nothing is known to call. */
static void each_gap(struct surveyor *surveyor,
                     void (*visit)(struct surveyor *surveyor, struct wk_range gap))
{
    const struct wk_survey *survey = surveyor->survey;
    WK_EACH (code, &surveyor->code) {
        uint64_t start = code->start;
        for (size_t i = start ? pieces_up_to(survey, start - 1) : 0; start < code->end; i++) {
            const struct wk_piece *next =
                i < survey->pieces.count ? &survey->pieces.items[i] : NULL;
            const uint64_t end = next ? WK_MIN(next->start, code->end) : code->end;
            start = start_of_gap(survey, start, end);
            if (start < end)
                visit(surveyor, (struct wk_range){start, end});
            start = next ? next->end : code->end;
        }
    }
}

/* Constants betray themselves, if they start with a branch that leads out of all the code, or have
 * none. Clang puts an offset before each of PowerPC's functions. */
static bool holds_constants(struct surveyor *surveyor, struct wk_range gap)
{
    const struct wk_survey *survey = surveyor->survey;
    const uint32_t mode_bit = guess_mode(surveyor, gap.start);
    for (uint64_t at = gap.start; at < gap.end;) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course decoded = wk_decode_at(survey, at | mode_bit, code, NULL);
        if (!decoded.size || decoded.control != WK_CONTROL_NEXT)
            return decoded.is_direct && !wk_is_surveyed(survey, decoded.target);
        at += decoded.size;
    }
    return true;
}

static void offer_gap(struct surveyor *surveyor, struct wk_range gap)
{
    if (!holds_constants(surveyor, gap))
        offer_entry(surveyor, gap.start, 0);
}

static void count_gap(struct surveyor *surveyor, struct wk_range gap)
{
    struct wk_survey *survey = surveyor->survey;
    const bool is_toolchain =
        wk_image_origin(survey->image, gap.start - survey->bias) == WK_TOOLCHAIN_CODE;
    for (uint64_t at = gap.start; at < gap.end; at++)
        *(is_toolchain ? &survey->toolchain_bytes : &survey->unclaimed) += !is_data(survey, at);
}

/* A jump to the padding after a piece is to a label that is never reached. */
static bool is_new_code(const struct wk_survey *survey, uint64_t pc)
{
    const uint64_t address = wk_code_address(survey, pc);
    uint8_t code[WK_DECODED_BYTES];
    return !wk_piece_at(survey, address) &&
           !(wk_piece_at(survey, address - 1) && wk_decode_at(survey, pc, code, NULL).is_filler);
}

/* What is called may call more. Each round sweeps what the one before found. */
static void sweep_all(struct surveyor *surveyor, struct wk_code_sweep *sweep)
{
    enum {
        MAX_ROUNDS = 64
    };
    struct wk_survey *survey = surveyor->survey;
    size_t calls = 0;
    size_t jumps = 0;
    for (int round = 1;; round++) {
        WK_EACH (piece, &survey->pieces)
            if (!piece->instructions)
                wk_sweep_piece(sweep, piece);
        if (round == MAX_ROUNDS)
            return;
        while (calls < sweep->calls.count || jumps < sweep->jumps.count) {
            const bool is_call = calls < sweep->calls.count;
            const uint64_t to =
                is_call ? sweep->calls.items[calls++].to : sweep->jumps.items[jumps++].to;
            if (is_call || is_new_code(survey, to))
                offer(surveyor, (struct wk_piece){.start = wk_code_address(survey, to),
                                                  .mode_bit = wk_mode_of(survey, to)});
        }
        if (!surveyor->found.count && wk_gaps_are_code(survey))
            each_gap(surveyor, offer_gap);
        if (!surveyor->found.count)
            return;
        admit(surveyor);
    }
}

static void count_what_is_left_out(struct surveyor *surveyor)
{
    each_gap(surveyor, count_gap);
    WK_EACH (piece, &surveyor->survey->pieces)
        if (piece->kind == WK_PIECE_TOOLCHAIN)
            surveyor->survey->toolchain_bytes += piece->end - piece->start;
}

/* Each part loads the file anew, so a larger file has larger parts. */
static void divide(struct wk_survey *survey)
{
    enum {
        LEAST_PART = 30000,
        MOST_PARTS = 64,
        LOADED_BYTES_PER_INSTRUCTION = 256, /* which keeps loading to a tenth of the work */
    };
    uint64_t total = 0;
    WK_EACH (unit, &survey->units)
        total += unit->instructions;
    uint64_t loaded = 0;
    WK_EACH (segment, &wk_image_layout(survey->image)->segments)
        loaded += segment->file_size;
    const uint64_t least = WK_MAX(loaded / LOADED_BYTES_PER_INSTRUCTION, (uint64_t)LEAST_PART);
    uint64_t size = 0;
    for (size_t i = 0; i + 1 < survey->units.count; i++) {
        size += survey->units.items[i].instructions;
        if (size >= WK_MAX(total / MOST_PARTS, least)) {
            WK_APPEND(&survey->part_ends, i + 1);
            size = 0;
        }
    }
    WK_APPEND(&survey->part_ends, survey->units.count);
}

size_t wk_survey_part_count(const struct wk_survey *survey)
{
    return survey->part_ends.count;
}

struct wk_survey *wk_survey_create(const struct wk_image *image, bool has_toolchain,
                                   struct wk_error *error)
{
    struct wk_survey *survey = WK_NEW(struct wk_survey);
    survey->image = image;
    survey->bias = wk_idle_bias(image);
    for (uint32_t mode_bit = 0; mode_bit < 2; mode_bit++) {
        survey->modes[mode_bit] = wk_arch_in_mode(wk_image_arch(image), mode_bit);
        survey->decoders[mode_bit] = wk_decoder_of(survey->modes[mode_bit]);
    }
    struct surveyor surveyor = {.survey = survey, .has_toolchain = has_toolchain};
    find_code(&surveyor);
    if (survey->span.end - survey->span.start > MAX_SPAN) {
        wk_fail(error, "%s: its code is spread over more than the limit of 2 GiB",
                wk_image_module(image, 0).name);
        free(surveyor.code.items);
        wk_survey_destroy(survey);
        return NULL;
    }
    survey->marks = wk_zalloc(survey->span.end - survey->span.start, 1);
    offer_symbols(&surveyor);
    admit(&surveyor);
    offer_entries(&surveyor);
    struct wk_code_sweep sweep = {.survey = survey, .has_toolchain = has_toolchain};
    sweep_all(&surveyor, &sweep);
    wk_sweep_conclude(&sweep);
    count_what_is_left_out(&surveyor);
    divide(survey);
    free(sweep.calls.items);
    free(sweep.jumps.items);
    free(surveyor.code.items);
    free(surveyor.found.items);
    return survey;
}

void wk_survey_destroy(struct wk_survey *survey)
{
    if (!survey)
        return;
    free(survey->marks);
    free(survey->pieces.items);
    free(survey->members.items);
    free(survey->units.items);
    free(survey->part_ends.items);
    free(survey->call_sites.items);
    wk_map_clear(&survey->callees, NULL);
    free(survey);
}
