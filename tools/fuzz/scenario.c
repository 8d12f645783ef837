/* The scenario parser. What it accepts must print as text that reads back the same, and must build
 * or be refused in good order. */
#include "fuzz/trial.h"
#include "target.h"

#include <stdio.h>

static void check_round_trip(const struct wk_scenario *scenario)
{
    struct wk_error error = {"it prints differently"};
    char *text = wk_scenario_print(scenario);
    struct wk_scenario *again = wk_scenario_parse("printed.wk", text, strlen(text), &error);
    char *text_again = again ? wk_scenario_print(again) : NULL;
    if (!again || strcmp(text, text_again) != 0) {
        fprintf(stderr, "%s\n---\n%s---\n%s", error.message, text, again ? text_again : "");
        abort();
    }
    free(text_again);
    free(text);
    wk_scenario_destroy(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse("input.wk", (const char *)bytes, size, &error);
    if (!scenario)
        return 0;
    check_round_trip(scenario);
    struct wk_image *image = NULL;
    if (wk_build_image(scenario, wk_arch_at(size % wk_arch_count()), &image, &error) ==
        WK_BUILD_DONE)
        wk_image_destroy(image);
    wk_scenario_destroy(scenario);
    return 0;
}
