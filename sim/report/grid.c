#include "report/grid.h"

#include "arch/arch.h"
#include "result/run.h"

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t index = 0;
    while (index < count && strcmp(names[index], name) != 0)
        index++;
    return index;
}

#define INDEX_OF(array, name) index_of((array)->items, (array)->count, name)

static size_t arch_rank(const char *name)
{
    size_t rank = 0;
    while (rank < wk_arch_count() && strcmp(wk_arch_at(rank)->target.name, name) != 0)
        rank++;
    return rank;
}

static size_t walker_rank(const wk_strings *order, const char *name)
{
    const size_t index = index_of((const char *const *)order->items, order->count, name);
    return index == order->count ? 0 : index + 1;
}

/* Compares walkers, or without `walker_order` architectures. */
static int compare_names(const void *left, const void *right, void *walker_order)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    const int order = walker_order
                          ? WK_ORDER(walker_rank(walker_order, a), walker_rank(walker_order, b))
                          : WK_ORDER(arch_rank(a), arch_rank(b));
    return order ? order : strcmp(a, b);
}

static void add_cell(struct wk_cell *sum, const struct wk_cell *cell)
{
    sum->runs += cell->runs;
    sum->not_applicable += cell->not_applicable;
    sum->reason = sum->reason ? sum->reason : cell->reason;
    sum->checked += cell->checked;
    sum->exact += cell->exact;
    sum->declined += cell->declined;
    sum->faulty += cell->faulty;
    sum->partly_judged += cell->partly_judged;
    sum->has_guard |= cell->has_guard;
    for (size_t i = 0; i < WK_GUARD_OUTCOME_COUNT; i++)
        sum->guard[i] += cell->guard[i];
}

static struct wk_cell cell_of(const struct wk_run *run)
{
    if (run->status == WK_RUN_NOT_APPLICABLE)
        return (struct wk_cell){.not_applicable = 1, .reason = run->reason};
    struct wk_cell cell = {.runs = 1,
                           .checked = run->checked,
                           .exact = run->verdicts[WK_EXACT],
                           .declined = run->verdicts[WK_DECLINED],
                           .faulty = wk_run_faults(run),
                           .partly_judged = run->partly_judged,
                           .has_guard = run->has_guard};
    memcpy(cell.guard, run->guard, sizeof cell.guard);
    return cell;
}

struct wk_grid *wk_grid_create(const struct wk_report *report)
{
    struct wk_grid *grid = WK_NEW(struct wk_grid);
    WK_EACH (run, &report->runs) {
        if (INDEX_OF(&grid->walkers, (*run)->walker) == grid->walkers.count)
            WK_APPEND(&grid->walkers, (*run)->walker);
        if (INDEX_OF(&grid->archs, (*run)->arch) == grid->archs.count)
            WK_APPEND(&grid->archs, (*run)->arch);
    }
    if (report->runs.count) {
        qsort_r(grid->walkers.items, grid->walkers.count, sizeof(char *), compare_names,
                (void *)&report->walker_order);
        qsort_r(grid->archs.items, grid->archs.count, sizeof(char *), compare_names, NULL);
    }
    grid->cells = wk_zalloc(grid->walkers.count * grid->archs.count, sizeof *grid->cells);
    WK_EACH (run, &report->runs) {
        const struct wk_cell cell = cell_of(*run);
        add_cell(wk_grid_cell(grid, INDEX_OF(&grid->walkers, (*run)->walker),
                              INDEX_OF(&grid->archs, (*run)->arch)),
                 &cell);
    }
    return grid;
}

void wk_grid_destroy(struct wk_grid *grid)
{
    free(grid->walkers.items);
    free(grid->archs.items);
    free(grid->cells);
    free(grid);
}

struct wk_cell wk_grid_row(const struct wk_grid *grid, size_t walker)
{
    struct wk_cell row = {0};
    for (size_t arch = 0; arch < grid->archs.count; arch++)
        add_cell(&row, wk_grid_cell(grid, walker, arch));
    return row;
}
