//// case factorial
//// function
uint64_t factorial(unsigned n) {
    return n < 2 ? 1 : n * factorial(n - 1);
}
//// driver
static void drive_factorial(void) {
    for (int n = 0; n < 25; n++)
        show(factorial(n));
}

//// case ackermann
//// function
int ackermann(int m, int n) {
    if (m == 0)
        return n + 1;
    if (n == 0)
        return ackermann(m - 1, 1);
    return ackermann(m - 1, ackermann(m, n - 1));
}
//// driver
static void drive_ackermann(void) {
    for (int m = 0; m < 4; m++)
        for (int n = 0; n < 4; n++)
            show(ackermann(m, n));
}

//// case hanoi
//// function
void hanoi(int discs, char from, char to, char spare) {
    if (discs == 0)
        return;
    hanoi(discs - 1, from, spare, to);
    printf("%d: %c to %c\n", discs, from, to);
    hanoi(discs - 1, spare, to, from);
}
//// driver
static void drive_hanoi(void) {
    hanoi(0, 'a', 'b', 'c');
    hanoi(5, 'a', 'c', 'b');
}

//// case quick_sort
//// function
void quick_sort(int *a, int lo, int hi) {
    if (lo >= hi)
        return;
    int pivot = a[(lo + hi) / 2], i = lo, j = hi;
    while (i <= j) {
        while (a[i] < pivot)
            i++;
        while (a[j] > pivot)
            j--;
        if (i <= j) {
            int t = a[i];
            a[i++] = a[j];
            a[j--] = t;
        }
    }
    quick_sort(a, lo, j);
    quick_sort(a, i, hi);
}
//// driver
static void drive_quick_sort(void) {
    each_array (a, n) {
        quick_sort(a, 0, n - 1);
        show_array(a, n);
    }
}

//// case count_queens
//// function
int count_queens(unsigned all, unsigned columns, unsigned left, unsigned right) {
    if (columns == all)
        return 1;
    int count = 0;
    for (unsigned open = all & ~(columns | left | right); open; open &= open - 1) {
        unsigned bit = open & -open;
        count += count_queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
    }
    return count;
}
//// driver
static void drive_count_queens(void) {
    for (int n = 1; n < 9; n++)
        show(count_queens((1u << n) - 1, 0, 0, 0));
}

//// case flood_fill
//// function
int flood_fill(uint8_t *grid, int width, int height, int x, int y) {
    if (x < 0 || y < 0 || x >= width || y >= height || grid[y * width + x] < 80)
        return 0;
    grid[y * width + x] = 0;
    return 1 + flood_fill(grid, width, height, x + 1, y) + flood_fill(grid, width, height, x - 1, y) +
           flood_fill(grid, width, height, x, y + 1) + flood_fill(grid, width, height, x, y - 1);
}
//// driver
static void drive_flood_fill(void) {
    each_bytes (p, n)
        show(flood_fill(p, 9, 7, n % 9, 3));
}

//// case evaluate
//// function
static int read_sum(const char **s);
static int read_factor(const char **s) {
    if (**s == '(') {
        ++*s;
        int v = read_sum(s);
        ++*s;
        return v;
    }
    if (**s == '-') {
        ++*s;
        return -read_factor(s);
    }
    int v = 0;
    while (**s >= '0' && **s <= '9')
        v = v * 10 + *(*s)++ - '0';
    return v;
}
static int read_sum(const char **s) {
    int sum = 0, term = read_factor(s);
    for (;;) {
        char op = **s;
        if (op != '+' && op != '*')
            return sum + term;
        ++*s;
        if (op == '*')
            term *= read_factor(s);
        else {
            sum += term;
            term = read_factor(s);
        }
    }
}
int evaluate(const char *s) {
    int v = read_sum(&s);
    return *s ? -1 : v;
}
//// driver
static void drive_evaluate(void) {
    show(evaluate("1+2*3"));
    show(evaluate("(1+2)*-(30+4)*2"));
    show(evaluate("7x"));
    show(evaluate(""));
}
