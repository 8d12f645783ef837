#include "truth/provenance.h"

#include <string.h>

enum {
    BLOCK_SLOTS = 64,
    MAX_LOADS = 32,
};

struct tag {
    enum wk_origin_kind kind;
    size_t depth; /* with `serial`, the activation whose end makes the value stale */
    uint64_t serial;
    const char *label;
};

struct tagged {
    uint64_t value;
    struct tag tag;
};

struct tracked {
    int32_t number;
    struct tagged holds;
};

struct wk_provenance {
    struct wk_truth *truth;
    int32_t link;
    uint64_t last_call;
    uint64_t saver;       /* the activation that stored last... */
    uint32_t saves;       /* ...and the callee-saved registers that it has saved */
    struct wk_map blocks; /* of BLOCK_SLOTS tags */
    struct wk_range stack;
    WK_ARRAY(struct tracked) registers; /* the link register first */
    struct tagged loads[MAX_LOADS];     /* by the instruction now running */
    size_t load_count;
    struct wk_map parked; /* the registers of each waiting thread, by id */
};

static bool is_live(const struct wk_provenance *provenance, const struct tag *tag)
{
    const struct wk_stack *stack = provenance->truth->stack;
    return !tag->depth || (tag->depth <= stack->calls.count &&
                           stack->calls.items[tag->depth - 1].serial == tag->serial);
}

static bool travels(const struct tag *tag)
{
    return tag->kind == WK_ORIGIN_RETURN_ADDRESS || tag->kind == WK_ORIGIN_PLANTED;
}

static struct tag tag_here(const struct wk_provenance *provenance, enum wk_origin_kind kind,
                           const char *label)
{
    const struct wk_stack *stack = provenance->truth->stack;
    const struct wk_call *newest = wk_newest_call(stack);
    return (struct tag){kind, stack->calls.count, newest ? newest->serial : 0, label};
}

static struct tag *find_slot(const struct wk_provenance *provenance, uint64_t address)
{
    const uint64_t index = address / provenance->truth->target->word_size;
    struct tag *block = wk_map_get(&provenance->blocks, index / BLOCK_SLOTS);
    return block ? &block[index % BLOCK_SLOTS] : NULL;
}

static void tag_slot(struct wk_provenance *provenance, uint64_t address, struct tag tag)
{
    if (!find_slot(provenance, address))
        wk_map_put(&provenance->blocks,
                   address / provenance->truth->target->word_size / BLOCK_SLOTS,
                   wk_zalloc(BLOCK_SLOTS, sizeof tag));
    *find_slot(provenance, address) = tag;
}

static struct tracked *find_register(const struct wk_provenance *provenance, int32_t number)
{
    WK_EACH (tracked, &provenance->registers)
        if (tracked->number == number)
            return tracked;
    return NULL;
}

/* The register that a store saves: it still holds its caller's value, and is not yet saved. Among
 * several with one value only the frame pointer is worth a guess, as a function's first save. */
static const char *save_register_with(struct wk_provenance *provenance, uint64_t value)
{
    const struct wk_truth *truth = provenance->truth;
    const struct wk_arch *arch = truth->site->arch;
    const struct wk_call *newest = wk_newest_call(truth->stack);
    if (!newest)
        return NULL;
    if (provenance->saver != newest->serial) {
        provenance->saver = newest->serial;
        /* Back in an older activation, whose prologue is over. */
        provenance->saves = newest->serial == truth->serial ? 0 : UINT32_MAX;
    }
    uint32_t candidates = 0;
    uint32_t fp = 0;
    for (uint32_t i = 0; i < arch->target.saved_count; i++) {
        if (newest->frame.saved[i] == value &&
            find_register(provenance, arch->target.saved[i])->holds.value == value)
            candidates |= 1U << i;
        fp |= (uint32_t)(arch->target.saved[i] == arch->target.fp) << i;
    }
    candidates &= ~provenance->saves;
    if (candidates & (candidates - 1))
        candidates &= provenance->saves ? 0 : fp;
    provenance->saves |= candidates;
    return candidates ? wk_arch_register(arch, arch->target.saved[__builtin_ctz(candidates)])->name
                      : NULL;
}

static struct tag tag_for_store(struct wk_provenance *provenance, uint64_t value)
{
    const struct wk_site *site = provenance->truth->site;
    for (size_t i = 0; i < site->mark_count; i++)
        if (site->marks[i].kind == WK_MARK_STORE)
            return tag_here(provenance, WK_ORIGIN_PLANTED, site->marks[i].label);
    WK_EACH (tracked, &provenance->registers) {
        const struct tag *tag = &tracked->holds.tag;
        if (tracked->holds.value == value && travels(tag))
            return tag->kind == WK_ORIGIN_PLANTED ? tag_here(provenance, tag->kind, tag->label)
                                                  : *tag;
    }
    const char *saved = save_register_with(provenance, value);
    return tag_here(provenance, saved ? WK_ORIGIN_SAVED_REGISTER : WK_ORIGIN_DATA, saved);
}

static void on_access(void *context, bool writing, uint64_t address, uint32_t size, uint64_t stored)
{
    struct wk_provenance *provenance = context;
    const uint32_t word = provenance->truth->target->word_size;
    const bool is_word = size == word && address % word == 0;
    if (!provenance->truth->site)
        return;
    if (!writing) {
        const struct tag *tag = is_word ? find_slot(provenance, address) : NULL;
        if (tag && travels(tag) && provenance->load_count < MAX_LOADS) {
            struct tagged *load = &provenance->loads[provenance->load_count++];
            load->tag = *tag;
            wk_machine_read_word(provenance->truth->machine, address, &load->value);
        }
        return;
    }
    const uint64_t value = word == 4 ? (uint32_t)stored : stored;
    const struct tag tag =
        is_word ? tag_for_store(provenance, value) : tag_here(provenance, WK_ORIGIN_DATA, NULL);
    /* Plain data is not worth remembering on the heap. */
    const bool on_stack = address >= provenance->stack.start && address < provenance->stack.end;
    for (uint64_t at = address - address % word; at < address + size; at += word)
        if (on_stack || travels(&tag) || find_slot(provenance, at))
            tag_slot(provenance, at, tag);
}

struct wk_provenance *wk_provenance_create(struct wk_truth *truth,
                                           const struct wk_annotations *annotations)
{
    struct wk_provenance *provenance = WK_NEW(struct wk_provenance);
    provenance->truth = truth;
    const struct wk_arch *arch = truth->registers->arch;
    provenance->link = annotations && wk_arch_register(arch, annotations->link_register)
                           ? annotations->link_register
                           : truth->target->link;
    if (provenance->link != WK_REG_NONE)
        WK_APPEND(&provenance->registers, (struct tracked){.number = provenance->link});
    for (uint32_t i = 0; i < arch->register_count; i++)
        if (arch->registers[i].dwarf >= 0 && arch->registers[i].dwarf != provenance->link)
            WK_APPEND(&provenance->registers, (struct tracked){.number = arch->registers[i].dwarf});
    wk_emulator_watch(truth->registers->emulator, WK_PROT_READ | WK_PROT_WRITE, on_access,
                      provenance);
    return provenance;
}

void wk_provenance_destroy(struct wk_provenance *provenance)
{
    if (!provenance)
        return;
    wk_map_clear(&provenance->blocks, free);
    wk_map_clear(&provenance->parked, free);
    free(provenance->registers.items);
    free(provenance);
}

static const struct tag *loaded_tag(const struct wk_provenance *provenance, uint64_t value)
{
    for (size_t i = 0; i < provenance->load_count; i++)
        if (provenance->loads[i].value == value)
            return &provenance->loads[i].tag;
    return NULL;
}

/* A new value was loaded, copied from another register, or made from the old one by signing. */
static struct tag tag_for_new_value(const struct wk_provenance *provenance,
                                    const struct tracked *changed, uint64_t value)
{
    const struct tag *loaded = loaded_tag(provenance, value);
    if (loaded)
        return *loaded;
    if (changed->holds.tag.kind == WK_ORIGIN_RETURN_ADDRESS &&
        !((changed->holds.value ^ value) & provenance->truth->target->code_mask))
        return changed->holds.tag;
    WK_EACH (other, &provenance->registers)
        if (other->holds.value == value && travels(&other->holds.tag))
            return other->holds.tag;
    return (struct tag){.kind = WK_ORIGIN_DATA};
}

static void follow_registers(struct wk_provenance *provenance)
{
    struct wk_registers *registers = provenance->truth->registers;
    wk_registers_fetch(registers, UINT64_MAX);
    WK_EACH (tracked, &provenance->registers) {
        const uint64_t value = wk_registers_get(registers, tracked->number);
        if (value != tracked->holds.value) {
            tracked->holds = (struct tagged){value, tag_for_new_value(provenance, tracked, value)};
        } else if (tracked->number == provenance->link) {
            /* In a recursion a reload brings the same address, but an older call's. */
            const struct tag *loaded = loaded_tag(provenance, value);
            if (loaded && loaded->kind == WK_ORIGIN_RETURN_ADDRESS && is_live(provenance, loaded))
                tracked->holds.tag = *loaded;
        }
    }
    provenance->load_count = 0;
}

static void follow_call(struct wk_provenance *provenance, const struct wk_call *call)
{
    const struct wk_truth *truth = provenance->truth;
    const struct tag tag =
        tag_here(provenance, WK_ORIGIN_RETURN_ADDRESS, call->site->place.function);
    const int32_t links[] = {provenance->link, truth->target->link};
    for (size_t i = 0; i < WK_COUNT(links); i++) {
        struct tracked *link = find_register(provenance, links[i]);
        if (link && (link->holds.value & truth->target->code_mask) == call->frame.pc)
            link->holds.tag = tag;
    }
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    if (sp != call->frame.sp)
        tag_slot(provenance, sp, tag);
}

void wk_provenance_follow(struct wk_provenance *provenance, const struct wk_site *from)
{
    const struct wk_truth *truth = provenance->truth;
    follow_registers(provenance);
    for (size_t i = 0; from && i < from->mark_count; i++) {
        const struct wk_mark *mark = &from->marks[i];
        struct tracked *planted =
            mark->kind == WK_MARK_REGISTER ? find_register(provenance, (int32_t)mark->value) : NULL;
        if (planted)
            planted->holds.tag = (struct tag){.kind = WK_ORIGIN_PLANTED, .label = mark->label};
    }
    const struct wk_call *newest = wk_newest_call(truth->stack);
    if (newest && newest->serial > provenance->last_call) {
        provenance->last_call = newest->serial;
        follow_call(provenance, newest);
    }
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    if (sp < provenance->stack.start || sp >= provenance->stack.end)
        provenance->stack = wk_machine_stack(truth->machine, sp);
}

void wk_provenance_switch_thread(struct wk_provenance *provenance,
                                 const struct wk_thread_switch *change)
{
    struct tracked *registers = provenance->registers.items;
    const size_t size = provenance->registers.count * sizeof *registers;
    if (!change->has_ended)
        wk_map_put(&provenance->parked, change->from, wk_copy(registers, size));
    struct tracked *parked = wk_map_take(&provenance->parked, change->to);
    if (parked)
        memcpy(registers, parked, size);
    free(parked);
    provenance->load_count = 0;
}

void wk_provenance_overwritten(struct wk_provenance *provenance, struct wk_range range)
{
    for (uint64_t at = range.start; at < range.end; at += provenance->truth->target->word_size)
        tag_slot(provenance, at, (struct tag){.kind = WK_ORIGIN_INTERRUPT});
}

static struct wk_origin origin_of(const struct wk_provenance *provenance, const struct tag *tag)
{
    return tag ? (struct wk_origin){tag->kind, is_live(provenance, tag), tag->label}
               : (struct wk_origin){WK_ORIGIN_UNWRITTEN, true, NULL};
}

struct wk_origin wk_origin_of_slot(const struct wk_provenance *provenance, uint64_t address)
{
    return origin_of(provenance, find_slot(provenance, address));
}

struct wk_origin wk_origin_of_register(const struct wk_provenance *provenance, int32_t number)
{
    const struct tracked *tracked = find_register(provenance, number);
    return origin_of(provenance, tracked ? &tracked->holds.tag : NULL);
}
