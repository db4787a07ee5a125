//// case sort_descending
//// function
static int larger_first(const void *a, const void *b) {
    int x = *(const int *)a, y = *(const int *)b;
    return (x < y) - (x > y);
}
void sort_descending(int *a, size_t n) {
    qsort(a, n, sizeof *a, larger_first);
}
//// driver
static void drive_sort_descending(void) {
    each_array (a, n) {
        sort_descending(a, n);
        show_array(a, n);
    }
}

//// case find_name
//// function
static int by_name(const void *key, const void *element) {
    return strcmp(key, *(const char *const *)element);
}
int find_name(const char **names, int n, const char *name) {
    const char **found = bsearch(name, names, n, sizeof *names, by_name);
    return found ? found - names : -1;
}
//// driver
static void drive_find_name(void) {
    const char *v[] = {"", "a", "m", "racecar", "z"};
    each_text (s)
        show(find_name(v, 5, s));
}

//// case fold_ints
//// function
int fold_ints(const int *a, int n, int start, int (*combine)(int, int)) {
    for (int i = 0; i < n; i++)
        start = combine(start, a[i]);
    return start;
}
//// driver
static int fold_step(int a, int b) {
    return a / 2 - b;
}
static void drive_fold_ints(void) {
    each_array (a, n)
        show(fold_ints(a, n, 3, fold_step));
}

//// case integrate float
//// function
double integrate(double (*f)(double), double from, double to, int steps) {
    double h = (to - from) / steps, sum = (f(from) + f(to)) / 2;
    for (int i = 1; i < steps; i++)
        sum += f(from + i * h);
    return sum * h;
}
//// driver
static double cubed(double x) {
    return x * x * x;
}
static void drive_integrate(void) {
    each_real (x)
        show_real(integrate(cubed, 1, x, 8));
}

//// case largest_argument variadic float
//// function
double largest_argument(int count, ...) {
    va_list args;
    va_start(args, count);
    double best = -1e9;
    for (int i = 0; i < count; i++) {
        double x = va_arg(args, double);
        if (x > best)
            best = x;
    }
    va_end(args);
    return best;
}
//// driver
static void drive_largest_argument(void) {
    for (int n = 0; n < 11; n++)
        show_real(largest_argument(n, 1.0, -2.0, 3.5, 4.0, 0.5, 6.0, 7.25, 8.0, 9.5, 10.0));
}

//// case print_statistics float
//// function
void print_statistics(const double *a, int n) {
    double low = a[0], high = a[0];
    for (int i = 1; i < n; i++) {
        low = fmin(low, a[i]);
        high = fmax(high, a[i]);
    }
    printf("%d values from %.2f to %.2f (%g wide)\n", n, low, high, high - low);
}
//// driver
static void drive_print_statistics(void) {
    each_reals (a, n)
        print_statistics(a, n);
}

//// case parse_time
//// function
int parse_time(const char *s) {
    int hours, minutes, seconds = 0;
    if (sscanf(s, "%d:%d:%d", &hours, &minutes, &seconds) < 2)
        return -1;
    return hours * 3600 + minutes * 60 + seconds;
}
//// driver
static void drive_parse_time(void) {
    each_text (s)
        show(parse_time(s));
    show(parse_time("12:30"));
    show(parse_time("1:02:03"));
}

//// case join_words
//// function
char *join_words(const char **words, int n, const char *glue) {
    size_t size = 1;
    for (int i = 0; i < n; i++)
        size += strlen(words[i]) + strlen(glue);
    char *out = malloc(size);
    if (!out)
        return NULL;
    out[0] = 0;
    for (int i = 0; i < n; i++) {
        if (i)
            strcat(out, glue);
        strcat(out, words[i]);
    }
    return out;
}
//// driver
static void drive_join_words(void) {
    const char *w[] = {"one", "", "three", "four"};
    for (int n = 0; n < 5; n++)
        show_text(join_words(w, n, ", "));
}

//// case parse_port
//// function
int parse_port(const char *s) {
    char *end;
    errno = 0;
    long n = strtol(s, &end, 0);
    if (errno == ERANGE)
        return -2;
    if (end == s || *end || n < 1 || n > 65535)
        return -1;
    return n;
}
//// driver
static void drive_parse_port(void) {
    each_text (s)
        show(parse_port(s));
    show(parse_port("0x50"));
    show(parse_port("99999999999999999999"));
}

//// case report_progress
//// function
void report_progress(int done, int total) {
    char bar[21];
    int filled = total ? done * 20 / total : 20;
    memset(bar, '#', filled);
    memset(bar + filled, '.', 20 - filled);
    bar[20] = 0;
    fprintf(stdout, "[%s] %d/%d\n", bar, done, total);
    fflush(stdout);
}
//// driver
static void drive_report_progress(void) {
    for (int i = 0; i <= 9; i++)
        report_progress(i, 9);
    report_progress(0, 0);
}

//// case longest_token
//// function
size_t longest_token(const char *line) {
    char copy[128];
    strncpy(copy, line, sizeof copy - 1);
    copy[sizeof copy - 1] = 0;
    size_t best = 0;
    for (char *t = strtok(copy, " ,"); t; t = strtok(NULL, " ,"))
        if (strlen(t) > best)
            best = strlen(t);
    return best;
}
//// driver
static void drive_longest_token(void) {
    each_text (s)
        show(longest_token(s));
}

//// case make_grid
//// function
int **make_grid(int rows, int columns) {
    int **grid = malloc(rows * sizeof *grid);
    if (!grid)
        return NULL;
    for (int r = 0; r < rows; r++) {
        grid[r] = calloc(columns, sizeof **grid);
        if (!grid[r]) {
            while (r--)
                free(grid[r]);
            free(grid);
            return NULL;
        }
        grid[r][r % columns] = r + 1;
    }
    return grid;
}
//// driver
static void drive_make_grid(void) {
    int **g = make_grid(5, 3);
    for (int r = 0; r < 5; r++)
        show_array(g[r], 3);
}

//// case bump_counter
//// function
int bump_counter(int *counter, int by, int limit) {
    int old = __atomic_load_n(counter, __ATOMIC_RELAXED);
    if (old > limit)
        return -1;
    __atomic_store_n(counter, old + by, __ATOMIC_RELEASE);
    return old;
}
//// driver
static void drive_bump_counter(void) {
    int c = 0;
    for (int i = 0; i < 12; i++)
        show(bump_counter(&c, i, 30));
}
