/* What the drivers share. "driver LIBRARY CASE..." takes each case's function from the library and drives it. */
#include <dlfcn.h>
#include <sys/resource.h>

#define COUNT(a) ((int)(sizeof(a) / sizeof *(a)))

static const int smalls[] = {-1000, -129, -17, -8, -3, -1, 0, 1, 2, 3, 5, 7, 10, 16, 31, 64, 100, 255, 1000, 12345};
static const int ints[] = {0, 1, -1, 2, 7, -7, 127, 128, 255, 2047, 0x20ac, 65535, 65536, 0x1f600, -65537,
                           0x12345678, -0x3579bdf1, INT_MAX, INT_MIN};
static const int64_t wides[] = {0, 1, -1, 10, -99, 128, INT_MAX, 0x80000000, 0xffffffff, 0x100000000, -0x100000001,
                                0x123456789abcdef, -0x5a5a5a5a12345678, INT64_MAX, INT64_MIN};
static const double reals[] = {0, 1, -1, 0.5, -0.5, 0.001, 0.3, 2, 2.5, -2.75, 3.25, 4.999, 17, -123.456, 1000.125};
static const int lengths[] = {0, 1, 2, 3, 4, 7, 8, 13, 16, 17, 33, 64, 71};
static const char *const texts[] = {
    "", "a", "racecar", "Hello, World", "hello, world", "  padded\ttext \n", "the quick brown fox jumps over the lazy dog",
    "-1234", " +77x", "3.14159", "-0.5", "8080", "192.168.0.17", "aaabccccccccccccdd", "/usr/src/main.c",
    "f(a[1], {b})", "say \"hi\"\\", "a%20b+c%2F", "na\xc3\xafve \xe2\x82\xac \xf0\x9f\x98\x80"};

static uint32_t random_state;
static uint32_t next_random(void) { return (random_state = random_state * 1664525 + 1013904223) >> 16; }

static char some_text[256];
static int some_ints[80];
static uint8_t some_bytes[96];
static double some_reals[80];

static int refill(int round) {
    for (int i = 0; i < 80; i++) {
        some_ints[i] = (int)(next_random() % 201) - 100;
        some_reals[i] = some_ints[i] / 8.0;
    }
    for (int i = 0; i < 96; i++)
        some_bytes[i] = next_random();
    return lengths[round];
}

#define each_of(type, x, table)                                                                              \
    for (int x##_at = 0; x##_at < COUNT(table); x##_at++)                                                    \
        for (type x = table[x##_at], x##_once = 1; x##_once; x##_once = 0)
#define each_buffer(type, p, n, buffer)                                                                      \
    for (int p##_at = 0, n; p##_at < COUNT(lengths) && (n = refill(p##_at), 1); p##_at++)                    \
        for (type *p = buffer, *p##_once = p; p##_once; p##_once = NULL)
#define each_small(x) each_of(int, x, smalls)
#define each_int(x) each_of(int, x, ints)
#define each_wide(x) each_of(int64_t, x, wides)
#define each_real(x) each_of(double, x, reals)
#define each_array(a, n) each_buffer(int, a, n, some_ints)
#define each_bytes(p, n) each_buffer(uint8_t, p, n, some_bytes)
#define each_reals(a, n) each_buffer(double, a, n, some_reals)
#define each_text(s)                                                                                         \
    for (int s##_at = 0; s##_at < COUNT(texts); s##_at++)                                                    \
        for (char *s = strcpy(some_text, texts[s##_at]), *s##_once = s; s##_once; s##_once = NULL)

#define make_list(tag, head, values, n)                                                                      \
    struct tag *head = NULL;                                                                                 \
    for (int i = 0; i < (n); i++) {                                                                          \
        struct tag *made = malloc(sizeof *made);                                                             \
        *made = (struct tag){.value = (values)[i], .next = head};                                            \
        head = made;                                                                                         \
    }
#define make_tree(tag, root, keys, n)                                                                        \
    struct tag *root = NULL;                                                                                 \
    for (int i = 0; i < (n); i++) {                                                                          \
        struct tag **at = &root;                                                                             \
        while (*at)                                                                                          \
            at = (keys)[i] < (*at)->key ? &(*at)->left : &(*at)->right;                                      \
        *at = calloc(1, sizeof **at);                                                                        \
        (*at)->key = (keys)[i];                                                                              \
    }

static void show(long long x) { printf("%lld\n", x); }
static void show_text(const char *s) { printf("\"%s\"\n", s ? s : "(none)"); }
/* Fewer digits than a double has, since one machine fuses a multiply and an add where another does not. */
static void show_real(double x) { printf("%.6g\n", x); }
#define show_all(format, type, a, n)                                                                         \
    do {                                                                                                     \
        for (int at = 0; at < (n); at++)                                                                     \
            printf(format, (type)(a)[at]);                                                                   \
        putchar('\n');                                                                                       \
    } while (0)
#define show_array(a, n) show_all("%lld ", long long, a, n)
#define show_reals(a, n) show_all("%.6g ", double, a, n)

/* Microsoft's names for three things that the host's C library also has. */
int *_errno(void) { return &errno; }
char *_strdup(const char *s) { return strdup(s); }
FILE *__acrt_iob_func(unsigned n) { return n == 0 ? stdin : n == 1 ? stdout : stderr; }

struct test_case {
    const char *name;
    void *function; /* where the function's address goes */
    void (*drive)(void);
};

static int drive_all(const struct test_case *cases, int count, int argc, char **argv) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){argc > 3 ? 60 : 1, 60});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 29, 1 << 29});
    void *library = dlopen(argv[1], RTLD_NOW);
    for (int a = 2; a < argc; a++)
        for (int i = 0; i < count; i++) {
            if (strcmp(cases[i].name, argv[a]) != 0)
                continue;
            if (!library || !(*(void **)cases[i].function = dlsym(library, argv[a]))) {
                fprintf(stderr, "does not link: %s\n", dlerror());
                return 1;
            }
            printf("\n//// %s\n", argv[a]);
            random_state = 1;
            cases[i].drive();
        }
    return 0;
}
