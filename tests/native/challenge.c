/* Prints the challenge for a seed of zeros, with as many non-zero coefficients as asked for. */

#include <stdio.h>
#include <stdlib.h>

#include "dilithium_coding.h"

int main(int count, char **arguments)
{
    const dilithium_level level = {.tau = (size_t)atoi(arguments[count - 1])};
    const uint8_t seed[32] = {0};
    dilithium_poly c;
    pqota_dilithium_sample_in_ball(pqota_backend_best(), &level, &c, seed, sizeof seed);
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        printf("%d ", (int)c.at[i]);
    }
    return 0;
}
