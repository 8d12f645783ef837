#include "port/soundness.h"

static const char *const flow_names[] = {
    [WK_FLOW_PLAIN] = "no call or return",
    [WK_FLOW_CALL] = "a call",
    [WK_FLOW_RETURN] = "a return",
    [WK_FLOW_INDIRECT_JUMP] = "an indirect jump",
};

const char *wk_flow_name(enum wk_flow flow)
{
    return flow_names[flow];
}

size_t wk_sample_bytes(const struct wk_sample *sample, uint8_t bytes[WK_MAX_SAMPLE_BYTES])
{
    const size_t count = WK_MIN(strlen(sample->hex) / 2, WK_MAX_SAMPLE_BYTES);
    for (size_t i = 0; i < count; i++) {
        const char digits[] = {sample->hex[2 * i], sample->hex[2 * i + 1], '\0'};
        bytes[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return count;
}

static void check_sample(const struct wk_arch *arch, const struct wk_sample *sample,
                         struct wk_item *item)
{
    uint8_t bytes[WK_MAX_SAMPLE_BYTES];
    const size_t count = wk_sample_bytes(sample, bytes);
    const struct wk_instruction found = arch->classify(bytes, count, sample->expected.size);
    if (found.flow != sample->expected.flow)
        wk_add_gap(item, "`%s` is %s, but is taken for %s", sample->assembly,
                   wk_flow_name(sample->expected.flow), wk_flow_name(found.flow));
    else if (found.flags != sample->expected.flags)
        wk_add_gap(item, "`%s` has flags 0x%x, but is given 0x%x", sample->assembly,
                   sample->expected.flags, found.flags);
    else if (found.size != sample->expected.size)
        wk_add_gap(item, "`%s` is %u bytes long, but is taken for %u", sample->assembly,
                   sample->expected.size, found.size);
    else if (found.popped != sample->expected.popped)
        wk_add_gap(item, "`%s` removes %u bytes of arguments, but is taken to remove %u",
                   sample->assembly, sample->expected.popped, found.popped);
}

void wk_check_samples(const struct wk_arch *arch, struct wk_item *item)
{
    item->title = wk_strdup("Calls and returns are recognised, and their look-alikes are not");
    item->unit = "instructions";
    bool seen[WK_COUNT(flow_names)] = {false};
    uint32_t flags = 0;
    for (const struct wk_sample *sample = arch->samples; sample && sample->assembly; sample++) {
        check_sample(arch, sample, item);
        seen[sample->expected.flow] = true;
        flags |= sample->expected.flags;
        item->checked++;
    }
    for (size_t flow = 0; flow < WK_COUNT(seen); flow++) {
        if (!seen[flow])
            wk_add_gap(item, "the port has no sample that is %s", flow_names[flow]);
    }
    if (!(flags & WK_INSN_JUMPS))
        wk_add_gap(item, "the port has no sample that is an unconditional direct jump");
    if (!(flags & WK_INSN_LOADS_SP))
        wk_add_gap(item, "the port has no sample that loads sp");
}
