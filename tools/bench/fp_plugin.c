/* The built-in `fp` as a plug-in, so that both ways in run the same code. */
#include <walkcheck/walker.h>

extern const struct wk_walker wk_fp_walker;

const struct wk_walker *wk_plugin(void)
{
    return &wk_fp_walker;
}
