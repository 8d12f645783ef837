/* Thumb's, but that one breakpoint is a request which returns. */
#include "arch/decode.h"
#include "arch/cortex_m/special.h"

struct wk_course wk_cortex_m_decode(const uint8_t *code, uint64_t address,
                                    struct wk_stand_in *stand_in)
{
    struct wk_course course = wk_thumb_decode(code, address, stand_in);
    if (wk_little16(code) == WK_SEMIHOSTING_CALL) {
        course = wk_plain(course.size);
        course.is_skipped = true;
    }
    return course;
}
