"""Code that moves a C or C++ program to a large stack. It is linked in where the host's hard stack limit is low."""

from workers.sandbox import LARGE_STACK_BYTES

LINKER_FLAG = "-Wl,--wrap=main"
"""Has the C library call `__wrap_main`, and names the program's own function `__real_main`."""

# This is both C and C++. The lowest page of the new stack is a guard.
SOURCE = (
    f"#define STACK_BYTES {LARGE_STACK_BYTES}UL\n"
    + """\
#include <sys/mman.h>
#include <ucontext.h>
#ifdef __cplusplus
extern "C" {
#endif
int __real_main(int, char **, char **);
static struct { int count, status; char **arguments, **environment; } call;
static void call_main(void) { call.status = __real_main(call.count, call.arguments, call.environment); }

int __wrap_main(int count, char **arguments, char **environment) {
    static ucontext_t outer, inner;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    void *stack = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (stack == MAP_FAILED) return __real_main(count, arguments, environment);
    mprotect(stack, 1, PROT_NONE);
    call.count = count, call.arguments = arguments, call.environment = environment;
    getcontext(&inner);
    inner.uc_stack.ss_sp = stack, inner.uc_stack.ss_size = STACK_BYTES, inner.uc_link = &outer;
    makecontext(&inner, call_main, 0);
    swapcontext(&outer, &inner);
    return call.status;
}
#ifdef __cplusplus
}
#endif
"""
)
