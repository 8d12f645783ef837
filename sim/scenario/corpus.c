#include "scenario/corpus.h"

#include <strings.h>

const struct wk_corpus_file *wk_corpus_named(const char *name)
{
    for (size_t i = 0; i < wk_corpus_count; i++)
        if (strcasecmp(wk_corpus[i].name, name) == 0)
            return &wk_corpus[i];
    return NULL;
}
