//// case dispatch
//// function
static int op_add(int a, int b) {
    return a + b;
}
static int op_subtract(int a, int b) {
    return a - b;
}
static int op_larger(int a, int b) {
    return a > b ? a : b;
}
int dispatch(unsigned op, int a, int b) {
    static int (*const handlers[])(int, int) = {op_add, op_subtract, op_larger};
    return op < 3 ? handlers[op](a, b) : 0;
}
//// driver
static void drive_dispatch(void) {
    for (int o = 0; o < 4; o++)
        each_small (x)
            show(dispatch(o, x, 9));
}

//// case copy_stream
struct stream {
    int (*read)(struct stream *, char *, int);
    void (*close)(struct stream *);
    int left;
};
//// function
int copy_stream(struct stream *s, char *out) {
    char chunk[8];
    int total = 0, n;
    while ((n = s->read(s, chunk, sizeof chunk)) > 0) {
        memcpy(out + total, chunk, n);
        total += n;
    }
    if (s->close)
        s->close(s);
    return n < 0 ? n : total;
}
//// driver
static int stream_read(struct stream *s, char *b, int n) {
    if (n > s->left)
        n = s->left;
    for (int i = 0; i < n; i++)
        b[i] = s->left--;
    return n;
}
static void stream_close(struct stream *s) {
    show(s->left);
}
static void drive_copy_stream(void) {
    char b[64];
    for (int n = -1; n < 40; n += 7) {
        struct stream s = {stream_read, n & 1 ? stream_close : NULL, n};
        int k = copy_stream(&s, b);
        show_array(b, k);
    }
}

//// case sum_arguments variadic
//// function
int64_t sum_arguments(int count, ...) {
    va_list args;
    va_start(args, count);
    int64_t sum = 0;
    while (count-- > 0)
        sum += va_arg(args, int);
    va_end(args);
    return sum;
}
//// driver
static void drive_sum_arguments(void) {
    for (int n = 0; n < 11; n++)
        show(sum_arguments(n, 1, -20, 300, 4000, 5, 60, 700, -8000, 9, 11));
}

//// case log_line variadic
//// function
int log_line(int level, const char *format, ...) {
    char text[96];
    va_list args;
    va_start(args, format);
    int n = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    printf("[%s] %s\n", level ? "error" : "info", text);
    return n;
}
//// driver
static void drive_log_line(void) {
    show(log_line(0, "plain"));
    show(log_line(1, "%s %d %.2f %d %d %d %d", "x", -4, 2.5, 1, 2, 3, 4));
}

//// case print_row
//// function
void print_row(const char *name, int a, unsigned b, long long c, char d) {
    printf("%-8.8s|%5d|%08x|%lld|%c|%d|%d|%u\n", name, a, b, c, d, a / 2, a % 7, b >> 4);
}
//// driver
static void drive_print_row(void) {
    each_small (x)
        print_row("row", x, x * 77, x * 10000000000, 'k');
}

//// case hex_dump
//// function
void hex_dump(const uint8_t *p, int n) {
    for (int i = 0; i < n; i += 8) {
        printf("%04x:", i);
        for (int j = i; j < i + 8 && j < n; j++)
            printf(" %02x", p[j]);
        putchar('\n');
    }
}
//// driver
static void drive_hex_dump(void) {
    each_bytes (p, n)
        hex_dump(p, n);
}

//// case checked_element
//// function
int checked_element(const int *a, int n, int i) {
    if (i < 0 || i >= n) {
        printf("index %d is outside 0..%d\n", i, n);
        abort();
    }
    return a[i];
}
//// driver
static void drive_checked_element(void) {
    each_array (a, n)
        if (n)
            show(checked_element(a, n, n / 2));
}

//// case blend_eight
//// function
static __attribute__((noinline)) int weigh_nine(int a, int b, int c, int d, int e, int f, int g, int h,
                                                int i) {
    return a - b + 2 * c - d + 3 * e - f + 4 * g - h + 5 * i;
}
int blend_eight(const int *v, int k) {
    return weigh_nine(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], k) -
           weigh_nine(k, k, 1, 2, 3, v[9], v[8], 4, v[0]);
}
//// driver
static void drive_blend_eight(void) {
    each_array (a, n)
        show(blend_eight(a, n));
}
