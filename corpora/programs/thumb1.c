/* For `-mthumb -march=armv5te -mfloat-abi=soft -Os`: a switch through __gnu_thumb1_case_uqi, a `bl`
 * that is only a far jump, and calls between ARM and Thumb. It uses no library; call `run`. */
volatile int sink;

__attribute__((noinline, target("arm"))) int in_arm(int (*back)(int), int value)
{
    return back(value) + 1;
}

__attribute__((noinline)) int choose(int which)
{
    switch (which) {
    case 0:
        return sink + 3;
    case 1:
        return sink * 7;
    case 2:
        return sink - 11;
    case 3:
        return sink ^ 13;
    case 4:
        return sink | 64;
    default:
        return 0;
    }
}

#define TIMES_8(code) code code code code code code code code

__attribute__((noinline)) int far_jump(int skip)
{
    if (!skip) {
        TIMES_8(TIMES_8(TIMES_8(sink += 1;)))
    }
    return choose(skip) + 1;
}

int run(void)
{
    int sum = 0;
    for (int which = 0; which < 6; which++)
        sum += in_arm(choose, which);
    return sum + far_jump(1);
}
