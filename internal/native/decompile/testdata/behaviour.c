// Functions that lean on the stack, on data and on variable arguments. Each takes an int and gives one.
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline))

struct point { int x, y; };
struct big { long a, b, c, d; };
static int counter;
static struct { int a; char b[8]; double c; } settings = {1, "hi", 2.5};
static const char *names[] = {"a", "bb", "", "ccc"};
static const struct { const char *name; int weight; int (*run)(int); } table[] = {{"abs", 1, abs}, {"up", 2, toupper}};

static KEEP long weigh(struct big b, int k) { return b.a * k + b.b - b.c + b.d; }
static KEEP struct big spread(int n) { return (struct big){n, n * 2, n * 3, n * 4}; }
static int by_x(const void *a, const void *b) { return ((struct point *)a)->x - ((struct point *)b)->x; }
static KEEP double many(int a, double b, int c, int d, int e, int f, int g, long h, float i, char j, short k) {
    return a + b * c - d + e * f + g - h + i * j + k;
}
static KEEP int format(char *out, const char *text, ...) {
    va_list args;
    va_start(args, text);
    int n = vsnprintf(out, 40, text, args);
    va_end(args);
    return n;
}

int case_variable_array(int n) {
    int a[n], sum = 0;
    for (int i = 0; i < n; i++) a[i] = i * i;
    for (int i = n - 1; i >= 0; i--) sum = sum * 3 + a[i];
    return sum;
}
int case_print_and_scan(int n) {
    char text[64], word[16];
    int a, b;
    snprintf(text, sizeof text, "%d %d w%s:%.2f:%ld:%c:%d", n, n * 2, names[n & 3], n / 3.0, (long)n << 33, 'x', n + 1);
    sscanf(text, "%d %d %15s", &a, &b, word);
    return a + b + strlen(word) + text[strlen(text) - 1];
}
int case_structs_by_value(int n) { return weigh(spread(n), n) + weigh((struct big){n, 1, 2, 7}, 2); }
int case_table_of_functions(int n) { return table[n & 1].run(100 - n) + table[n & 1].weight + strlen(table[n & 1].name); }
int case_statics(int n) {
    counter += n, settings.a += n, settings.b[n & 7] = 'x', settings.c *= 2;
    return counter + settings.a + settings.b[1] + settings.c;
}
int case_own_format(int n) {
    char out[40];
    return format(out, "%d %s %f", n, "ab", n * .5) + out[0] + format(out, "%x", n);
}
int case_callback(int n) {
    struct point p[6];
    for (int i = 0; i < 6; i++) p[i] = (struct point){(i * n + 3) % 7 * 10 + i, i};
    qsort(p, 6, sizeof *p, by_x);
    return p[0].y * 100 + p[5].y * 10 + p[2].y;
}
int case_biased_index(int n) {
    int counts[26] = {0};
    for (const char *s = "the quick Brown fox"; *s; s++)
        if (isalpha(*s)) counts[tolower(*s) - 'a'] += n;
    return counts[4] + counts[14] * 3 + counts[n % 26];
}
int case_out_parameter(int n) {
    char *end;
    errno = 0;
    long v = strtol(n & 1 ? "12x" : "99999999999999999999", &end, 10);
    return errno + *end + (v & 7);
}
int case_two_results(int n) {
    ldiv_t d = ldiv(n * 1000L, 7);
    return d.quot * 3 + d.rem;
}
int case_large_frame(int n) {
    signed char big[20000];
    for (int i = 0; i < 20000; i += 7) big[i] = i + n;
    return big[7 * n];
}
int case_local_strings(int n) {
    char a[10] = "hello", b[10] = "world", both[20];
    (n & 1 ? a : b)[1] = 'x';
    strcat(strcpy(both, a), b);
    return both[1] + both[6] * 3;
}
int case_stack_arguments(int n) { return many(n, 1.5, 2, 3, n, 5, 6, 7, 8.5f, n, -n) + many(1, n, n, 3, 4, n, n, n, n, 9, 10); }
