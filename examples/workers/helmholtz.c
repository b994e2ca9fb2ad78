/* A complex matprobe worker in C: A takes sources on a string to the waves that they send
 * out through its ends, so each product is a tridiagonal solve. The processor must be
 * little-endian.
 *
 *     cc -O2 -o helmholtz helmholtz.c
 *     matprobe learn multiscale --exec './helmholtz 1000' --tol 1e-6
 */
#include <complex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* A wave gains the phase θ from one point to the next. This is exp(iθ). */
#define STEP (0.96 + 0.28 * I)

/* Overwrites x with the solution of -y[i-1] + 2 cos θ y[i] - y[i+1] = x[i], where y is an
 * outgoing wave beyond both ends. Then every pivot but the last is 1/STEP. */
static void solve(size_t n, double complex *x) {
    for (size_t i = 1; i < n; i++)
        x[i] += STEP * x[i - 1];
    x[n - 1] /= conj(STEP) - STEP;
    for (size_t i = n - 1; i > 0; i--)
        x[i - 1] = STEP * (x[i - 1] + x[i]);
}

int main(int argc, char **argv) {
    size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    /* A equals its transpose, but not its adjoint: it is "symmetric", and not "hermitian". */
    printf("{\"matprobe\": 1, \"rows\": %zu, \"cols\": %zu, \"dtype\": \"c16\", \"symmetric\": true}\n", n, n);
    fflush(stdout);

    /* The tag is always MULN, and the numbers come as C lays out a double complex. */
    char tag[4];
    uint32_t k;
    while (fread(tag, 1, 4, stdin) == 4 && fread(&k, 4, 1, stdin) == 1) {
        double complex *x = malloc(k * n * sizeof *x);
        if (!x || fread(x, sizeof *x, k * n, stdin) != k * n) {
            fprintf(stderr, "helmholtz: cannot read %u vectors\n", (unsigned)k);
            return 1;
        }
        for (size_t j = 0; j < k; j++)
            solve(n, x + j * n);
        fwrite("OKAY", 1, 4, stdout);
        fwrite(&k, 4, 1, stdout);
        fwrite(x, sizeof *x, k * n, stdout);
        fflush(stdout);
        free(x);
    }
    return 0;
}
