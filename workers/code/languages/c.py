"""C."""

from workers.code.languages.declaration import Compiled

C = Compiled(
    title="C",
    tags=("c",),
    suffix=".c",
    compiler="gcc",
    package="gcc and the C library's headers",
    flags=("-std=gnu11", "-O2"),
    libraries=("-lm",),
    self_test="""\
#include <math.h>
#include <stdio.h>
int main(void) {
    double a, b;
    return scanf("%lf %lf", &a, &b) != 2 || printf("%.0f", fma(a, 1, b)) < 0;
}
""",
)
