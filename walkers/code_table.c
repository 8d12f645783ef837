#include "code_table.h"

enum {
    ROW_START,
    ROW_END
};
enum {
    CODE_KIND = 2,
    CODE_PROLOGUE,
    CODE_WINDOWS,
    CODE_WINDOW_COUNT,
    CODE_WORDS
};
enum {
    WINDOW_WHERE = 2,
    WINDOW_WORDS
};

/* The address of the row whose range holds pc, or 0. */
static uint64_t find_row(struct wk_snapshot *snapshot, uint64_t rows, uint64_t count,
                         uint64_t row_words, uint64_t pc)
{
    uint64_t low = 0;
    uint64_t high = count;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        const uint64_t row = rows + middle * row_words * snapshot->target->word_size;
        if (pc < wk_vm_field(snapshot, row, ROW_START))
            high = middle;
        else if (pc >= wk_vm_field(snapshot, row, ROW_END))
            low = middle + 1;
        else
            return row;
    }
    return 0;
}

bool wk_vm_code_at(struct wk_snapshot *snapshot, uint64_t table, uint64_t pc,
                   struct wk_vm_code *code)
{
    const uint64_t rows = table + snapshot->target->word_size;
    const uint64_t row = find_row(snapshot, rows, wk_vm_field(snapshot, table, 0), CODE_WORDS, pc);
    if (!row)
        return false;
    code->start = wk_vm_field(snapshot, row, ROW_START);
    code->end = wk_vm_field(snapshot, row, ROW_END);
    code->kind = wk_vm_field(snapshot, row, CODE_KIND);
    code->prologue = wk_vm_field(snapshot, row, CODE_PROLOGUE);
    code->windows = wk_vm_field(snapshot, row, CODE_WINDOWS);
    code->window_count = wk_vm_field(snapshot, row, CODE_WINDOW_COUNT);
    return true;
}

bool wk_vm_window_at(struct wk_snapshot *snapshot, const struct wk_vm_code *code, uint64_t pc,
                     uint64_t *where)
{
    const uint64_t row = find_row(snapshot, code->windows, code->window_count, WINDOW_WORDS, pc);
    if (row)
        *where = wk_vm_field(snapshot, row, WINDOW_WHERE);
    return row != 0;
}
