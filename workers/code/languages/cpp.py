"""C++."""

from workers.code.languages.declaration import Compiled

CPP = Compiled(
    title="C++",
    tags=("cpp", "c++", "cc", "cxx", "cpp17", "c++17", "c"),
    suffix=".cpp",
    compiler="g++",
    package="g++",
    flags=("-std=gnu++17", "-O2"),
    precompiled="bits/stdc++.h",
    self_test="""\
#include <cstdio>
int main() {
    int a, b;
    try {
        throw std::scanf("%d %d", &a, &b) == 2 ? a + b : 0;
    } catch (int sum) {
        std::printf("%d", sum);
    }
}
""",
)
