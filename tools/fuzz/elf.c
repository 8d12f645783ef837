/* ELF files: reading one, each look-up in it, and loading it into a machine. The guest never runs.
 */
#include "machine/machine.h"
#include "target.h"

enum {
    MAX_FUNCTIONS_VISITED = 32
};

static void look_around(const struct wk_image *image, uint64_t address)
{
    size_t available = 0;
    const volatile uint8_t *bytes = wk_image_bytes_at(image, address, &available);
    if (bytes && available)
        (void)bytes[available - 1];
    wk_image_section_at(image, address);
    wk_image_function_at(image, address);
    wk_image_content_at(image, address);
    free(wk_image_source_line(image, address));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_bytes("input", bytes, size, &error);
    if (!image)
        return 0;
    size_t count;
    const struct wk_symbol *functions = wk_image_functions(image, &count);
    for (size_t i = 0; i < WK_MIN(count, (size_t)MAX_FUNCTIONS_VISITED); i++) {
        wk_image_function_named(image, functions[i].name);
        look_around(image, functions[i].end - 1);
    }
    look_around(image, wk_image_layout(image)->entry);
    /* An interpreter's path is the fuzzer's to choose, and no host file should be opened for it. */
    struct wk_machine *machine =
        wk_image_layout(image)->interpreter
            ? NULL
            : wk_machine_create(&(struct wk_launch){.image = image}, &error);
    if (machine)
        wk_machine_destroy(machine);
    wk_image_destroy(image);
    return 0;
}
