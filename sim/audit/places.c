#include "audit/places.h"

enum {
    MAX_SLOTS = 512
};

struct observer {
    struct wk_sandbox *sandbox;
    uint64_t cfa;
    WK_ARRAY(uint64_t) slots; /* that ever hold an heirloom or a pointer into the frame */
    struct wk_sighting *sighting;
};

static uint64_t value_at(const struct observer *observer, const struct wk_whereabouts *place)
{
    const struct wk_sandbox *sandbox = observer->sandbox;
    const uint64_t base =
        place->kind == WK_LOCATION_AT_CFA ? observer->cfa : wk_sandbox_get(sandbox, place->reg);
    const uint64_t sum = base + (uint64_t)place->offset;
    return place->kind == WK_LOCATION_REGISTER
               ? sum
               : wk_sandbox_load(sandbox, sum) + (uint64_t)place->addend;
}

static bool holds(const struct observer *observer, const struct wk_whereabouts *place)
{
    if (place->kind == WK_LOCATION_UNCHANGED)
        return observer->sandbox->in_place >> place->bit & 1;
    const uint64_t value = value_at(observer, place);
    return place->bit == WK_CFA_BIT ? value == observer->cfa
                                    : wk_heirloom_of(observer->sandbox, value) == place->bit;
}

static void add(struct observer *observer, struct wk_whereabouts place)
{
    WK_APPEND(&observer->sighting->places, place);
}

/* A slot below sp that has been popped is about to be reused. */
static int heirloom_saved_at(const struct observer *observer, uint64_t slot)
{
    const struct wk_sandbox *sandbox = observer->sandbox;
    const uint64_t sp = wk_sandbox_sp(sandbox);
    const int bit = wk_heirloom_of(sandbox, wk_sandbox_load(sandbox, slot));
    return bit < 0 || (slot < sp && (sandbox->in_place >> bit & 1)) ? -1 : bit;
}

static void add_places_from(struct observer *observer, int32_t base)
{
    const struct wk_sandbox *sandbox = observer->sandbox;
    const uint64_t from = wk_sandbox_get(sandbox, base);
    if (!wk_points_into_frame(sandbox, from))
        return;
    add(observer, (struct wk_whereabouts){WK_CFA_BIT, WK_LOCATION_REGISTER, base,
                                          (int64_t)(observer->cfa - from), 0});
    if (base != sandbox->target->sp && sandbox->heirloom_in[base] < 0)
        return;
    WK_EACH (slot, &observer->slots) {
        const uint64_t word = wk_sandbox_load(sandbox, *slot);
        const int64_t offset = (int64_t)(*slot - from);
        const int bit = heirloom_saved_at(observer, *slot);
        if (bit >= 0)
            add(observer, (struct wk_whereabouts){bit, WK_LOCATION_AT_REGISTER, base, offset, 0});
        else if (wk_points_into_frame(sandbox, word) &&
                 *slot + sandbox->target->red_zone >= wk_sandbox_sp(sandbox))
            add(observer, (struct wk_whereabouts){WK_CFA_BIT, WK_LOCATION_AT_REGISTER, base, offset,
                                                  (int64_t)(observer->cfa - word)});
    }
}

static void list_places(struct observer *observer)
{
    const struct wk_sandbox *sandbox = observer->sandbox;
    const struct wk_arch *arch = sandbox->arch;
    WK_EACH (slot, &observer->slots)
        if (heirloom_saved_at(observer, *slot) >= 0)
            add(observer,
                (struct wk_whereabouts){heirloom_saved_at(observer, *slot), WK_LOCATION_AT_CFA, 0,
                                        (int64_t)(*slot - observer->cfa), 0});
    for (uint64_t left = sandbox->in_place; left; left &= left - 1)
        add(observer, (struct wk_whereabouts){.bit = __builtin_ctzll(left)});
    add_places_from(observer, arch->target.sp);
    for (uint32_t i = 0; i < arch->target.saved_count; i++)
        add_places_from(observer, arch->target.saved[i]);
    for (int32_t dense = 0; dense < (int32_t)arch->register_total; dense++) {
        const int bit = wk_heirloom_of(sandbox, sandbox->values[dense][0]);
        if (bit >= 0 && sandbox->heirloom_in[dense] != bit)
            add(observer, (struct wk_whereabouts){bit, WK_LOCATION_REGISTER,
                                                  arch->registers[dense].dwarf, 0, 0});
        if (arch->registers[dense].kind == WK_CLASS_GENERAL && dense != arch->target.sp &&
            sandbox->heirloom_in[dense] < 0)
            add_places_from(observer, dense);
    }
    WK_EACH (place, &observer->sighting->places) {
        if (place->bit != WK_RETURN_ADDRESS_BIT)
            continue;
        const uint64_t value = place->kind == WK_LOCATION_UNCHANGED
                                   ? sandbox->values[sandbox->link][0]
                                   : value_at(observer, place);
        observer->sighting->is_signed = (value ^ sandbox->entrance.return_address) > 1;
        break;
    }
}

static void narrow_places(const struct observer *observer)
{
    struct wk_sighting *sighting = observer->sighting;
    size_t kept = 0;
    WK_EACH (place, &sighting->places)
        if (holds(observer, place))
            sighting->places.items[kept++] = *place;
    sighting->places.count = kept;
}

static void find_slots(struct observer *observer)
{
    const struct wk_sandbox *sandbox = observer->sandbox;
    struct wk_map seen = {0};
    WK_EACH (change, &sandbox->history.changes)
        if (change->reg == WK_REG_NONE && observer->slots.count < MAX_SLOTS &&
            (wk_heirloom_of(sandbox, change->after[0]) >= 0 ||
             wk_points_into_frame(sandbox, change->after[0])) &&
            !wk_map_put(&seen, change->address, observer))
            WK_APPEND(&observer->slots, change->address);
    wk_map_clear(&seen, NULL);
}

void wk_sight(struct wk_map *sightings, const struct wk_survey *survey, struct wk_sandbox *sandbox,
              const struct wk_exploration *trace, const struct wk_piece *piece)
{
    struct observer observer = {.sandbox = sandbox,
                                .cfa = sandbox->entrance.caller_sp +
                                       (uint64_t)sandbox->target->cfa_offset};
    find_slots(&observer);
    WK_EACH (node, &trace->nodes) {
        const uint64_t address = wk_code_address(survey, node->pc);
        if (!node->is_trusted || address < piece->start || address >= piece->end)
            continue;
        wk_sandbox_go_to(sandbox, node->state);
        observer.sighting = wk_map_get(sightings, address);
        if (observer.sighting) {
            narrow_places(&observer);
            continue;
        }
        observer.sighting = WK_NEW(struct wk_sighting);
        wk_map_put(sightings, address, observer.sighting);
        list_places(&observer);
    }
    free(observer.slots.items);
}

void wk_sighting_destroy(void *sighting)
{
    free(((struct wk_sighting *)sighting)->places.items);
    free(sighting);
}
