/* Turns a ledger into a run's counts and findings. */
#ifndef WK_JUDGE_FINDINGS_H
#define WK_JUDGE_FINDINGS_H

#include "judge/ledger.h"

struct wk_sorted_sites {
    struct wk_machine *machine;
    WK_ARRAY(const struct wk_fault *) examples; /* one for each of the findings filled in last */
    WK_ARRAY(const struct wk_site *) blamed;    /* likewise, and for any that were added */
    struct wk_site **sites;                     /* by function, then by address */
    size_t site_count;
    struct wk_disassembler *disassembler; /* made on first use */
};

void wk_sorted_sites_init(struct wk_sorted_sites *sorted, const struct wk_sites *sites);
void wk_sorted_sites_clear(struct wk_sorted_sites *sorted);

/* With the name of the function that it called or jumped to. The caller frees the result. */
char *wk_instruction_text(struct wk_sorted_sites *sorted, const struct wk_site *site);

void wk_fill_counts(const struct wk_ledger *ledger, struct wk_run *run);
void wk_fill_findings(struct wk_sorted_sites *sorted, const struct wk_ledger *ledger,
                      struct wk_run *run);
/* Adds the instruction, detail and stacks to the run's findings: all, or the unexpected ones. */
void wk_fill_details(struct wk_sorted_sites *sorted, bool all, struct wk_run *run);
void wk_fill_listing(struct wk_sorted_sites *sorted, const struct wk_ledger *ledger,
                     struct wk_run *run);

#endif
