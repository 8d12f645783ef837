#include "truth/sites.h"

#include "truth/registers.h"
#include "truth/slice.h"

#include <string.h>

enum {
    CHUNK_BITS = 12,
    SITES_PER_BLOCK = 64,
};

static void locate(const struct wk_sites *sites, struct wk_site *site)
{
    site->place = wk_machine_place(sites->machine, site->address);
    sites->created(sites->context, site);
    if (!sites->annotations)
        return;
    const struct wk_span *span = wk_span_at(sites->annotations, site->address);
    if (span) {
        site->phase = span->phase;
        site->span_flags |= span->flags;
    }
    site->marks = wk_marks_at(sites->annotations, site->address, &site->mark_count);
}

static void choose_short_cuts(struct wk_site *site)
{
    const enum wk_flow flow = site->instruction.flow;
    const uint32_t harmless = WK_INSN_LOADS_SP | WK_INSN_RETPOLINE | WK_INSN_SETS_LINK |
                              (flow == WK_FLOW_PLAIN ? WK_INSN_DELAY_SLOT : 0) |
                              (site->was_followed ? WK_INSN_JUMPS : 0);
    const bool is_ordinary = site->has_run && !site->shows_learner && !site->hides_store &&
                             !site->mark_count && !site->is_watched &&
                             !wk_site_may_keep_stack(site) &&
                             !(site->instruction.flags & ~harmless);
    site->simple_flow = is_ordinary && flow != WK_FLOW_INDIRECT_JUMP ? flow : WK_FLOW_PLAIN;
    site->plain = is_ordinary && flow == WK_FLOW_PLAIN;
}

static bool ends_retpoline(const struct wk_site *site)
{
    const struct wk_site *call = site->predecessor ? site->predecessor->predecessor : NULL;
    return site->instruction.flow == WK_FLOW_RETURN && call &&
           (call->instruction.flags & WK_INSN_RETPOLINE);
}

static void decode(const struct wk_sites *sites, struct wk_site *site, uint32_t size)
{
    const struct wk_arch *arch = sites->arch;
    site->arch = wk_machine_mode(sites->machine);
    site->has_run = wk_machine_vet(sites->machine, site->address, size);
    site->instruction = (struct wk_instruction){.size = arch->instruction_alignment};

    /* Copied, since the instruction or what `classify` looks ahead to may cross regions. */
    uint8_t code[256] = {0};
    size_t available = sizeof code;
    while (available && !wk_machine_read(sites->machine, site->address, code, available))
        available = available > WK_LONGEST_INSTRUCTION ? available / 2 : available - 1;
    /* The emulator reports a nonsensical size for an instruction that it is about to refuse. */
    if (size <= available)
        site->instruction = site->arch->classify(code, available, size);
    memcpy(site->code, code, sizeof site->code);

    if (ends_retpoline(site))
        site->instruction.flow = WK_FLOW_INDIRECT_JUMP;

    const struct wk_instruction *instruction = &site->instruction;
    const uint32_t slots = instruction->flags & WK_INSN_DELAY_SLOT ? 2 : 1;
    site->after = site->address + slots * instruction->size;
    site->preserved = instruction->preserved;
    site->maybe_writes = wk_maybe_written_by(&arch->target, instruction);
    site->sp_source = wk_sp_source_of(site);
    if (wk_site_may_keep_stack(site))
        site->maybe_writes &= ~WK_LOADED_SP;
    site->hides_store = wk_emulator_hides_store(wk_machine_emulator(sites->machine), site->code);
    const int32_t link = arch->target.link;
    site->shows_learner =
        sites->are_for_learner &&
        (instruction->flow != WK_FLOW_PLAIN || !(instruction->preserved >> arch->target.sp & 1) ||
         wk_plants_link(&arch->target, instruction) ||
         (link >= 0 && link < 32 && (instruction->operands.registers >> link & 1)));
    site->is_watched = sites->watched && wk_map_get(sites->watched, site->address);
    choose_short_cuts(site);
}

void wk_sites_watch(struct wk_sites *sites, const struct wk_map *addresses)
{
    sites->watched = addresses;
    WK_EACH (site, &sites->all) {
        (*site)->is_watched = wk_map_get(addresses, (*site)->address);
        (*site)->onward_address = WK_NO_ADDRESS;
        choose_short_cuts(*site);
    }
}

void wk_site_followed(struct wk_site *site)
{
    site->was_followed = true;
    choose_short_cuts(site);
}

static bool is_writable(const struct wk_sites *sites, uint64_t address)
{
    const struct wk_region *region = wk_machine_region(sites->machine, address);
    return !region || (region->permissions & WK_PROT_WRITE);
}

int wk_compare_names(const struct wk_place *a, const struct wk_place *b)
{
    const int functions = a->function == b->function ? 0 : strcmp(a->function, b->function);
    if (functions || a->module == b->module)
        return functions;
    return strcmp(a->module ? a->module : "", b->module ? b->module : "");
}

static bool is_unchanged(const struct wk_sites *sites, const struct wk_site *site)
{
    uint8_t code[WK_LONGEST_INSTRUCTION];
    const size_t size = WK_MIN(site->instruction.size, sizeof code);
    if (!wk_machine_read(sites->machine, site->address, code, size) ||
        memcmp(code, site->code, size) != 0)
        return false;
    const struct wk_place place = wk_machine_place(sites->machine, site->address);
    return wk_compare_names(&place, &site->place) == 0;
}

/* Sites lie in the order in which they first ran, which is mostly that in which they run again. */
static struct wk_site *new_site(const struct wk_sites *sites)
{
    const size_t count = sites->all.count;
    struct wk_site *site =
        count % SITES_PER_BLOCK
            ? sites->all.items[count - 1] + 1
            : wk_alloc_aligned(_Alignof(struct wk_site), SITES_PER_BLOCK * sizeof *site);
    return memset(site, 0, sizeof *site);
}

static void add_to_chunk(struct wk_sites *sites, struct wk_site *site)
{
    wk_site_list *list = wk_map_get(&sites->code_chunks, site->address >> CHUNK_BITS);
    if (!list) {
        list = WK_NEW(wk_site_list);
        wk_map_put(&sites->code_chunks, site->address >> CHUNK_BITS, list);
    }
    WK_APPEND(list, site);
}

struct wk_site *wk_sites_at(struct wk_sites *sites, const struct wk_site *from, uint64_t address,
                            uint32_t size)
{
    struct wk_site *site = wk_map_get(&sites->by_address, address);
    if (site && site->has_run && !site->unsettled)
        return site;
    if (site && site->has_run && !is_unchanged(sites, site)) {
        site->retired = true;
        site = NULL;
    }
    if (!site) {
        site = new_site(sites);
        site->address = site->after = address;
        site->arch = sites->arch;
        site->index = (uint32_t)sites->all.count;
        site->hash = wk_hash(0, site->index + 1U);
        site->onward_address = WK_NO_ADDRESS;
        site->successors[0] = site->successors[1] = site;
        locate(sites, site);
        WK_APPEND(&sites->all, site);
        wk_map_put(&sites->by_address, address, site);
        add_to_chunk(sites, site);
    }
    if (!site->has_run && size) {
        site->predecessor = from == site ? NULL : from;
        decode(sites, site, size);
    }
    site->unsettled = !site->has_run || is_writable(sites, address);
    return site;
}

static bool unsettle_among(const wk_site_list *list, uint64_t start, uint64_t end)
{
    bool found = false;
    for (size_t i = 0; list && i < list->count; i++) {
        if (list->items[i]->address >= start && list->items[i]->address < end)
            found = list->items[i]->unsettled = true;
    }
    return found;
}

/* A JIT does this for each function that it writes, so it must not cost a pass over every site. */
void wk_sites_unsettle(struct wk_sites *sites, uint64_t start, uint64_t end)
{
    bool found = false;
    if ((end - start) >> CHUNK_BITS > sites->all.count)
        found = unsettle_among(&sites->all, start, end);
    else
        for (uint64_t chunk = start >> CHUNK_BITS; chunk <= end >> CHUNK_BITS; chunk++)
            found |= unsettle_among(wk_map_get(&sites->code_chunks, chunk), start, end);
    while (found && sites->leading.count) {
        struct wk_site *site = sites->leading.items[--sites->leading.count];
        site->onward_address = WK_NO_ADDRESS;
        site->is_leading = false;
    }
}

static void destroy_list(void *list)
{
    free(((wk_site_list *)list)->items);
    free(list);
}

void wk_sites_clear(struct wk_sites *sites)
{
    for (size_t i = 0; i < sites->all.count; i += SITES_PER_BLOCK)
        free(sites->all.items[i]);
    free(sites->all.items);
    wk_map_clear(&sites->by_address, NULL);
    wk_map_clear(&sites->code_chunks, destroy_list);
    free(sites->leading.items);
}
