/* A loop for the compiler to vectorise, with SSE or with AVX2. */
#include <stdint.h>

#define LENGTH 4096
#ifndef ROUNDS
#define ROUNDS 2000
#endif

uint32_t one[LENGTH], other[LENGTH], result[LENGTH];

__attribute__((noipa)) static void blend(uint32_t weight)
{
    for (int i = 0; i < LENGTH; i++)
        result[i] = (one[i] * weight + other[i]) >> 3 ^ result[i];
}

int main(void)
{
    for (uint32_t round = 0; round < ROUNDS; round++)
        blend(round);
    return 0;
}
