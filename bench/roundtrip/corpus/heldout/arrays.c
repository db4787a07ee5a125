//// case min_and_max
//// function
void min_and_max(const int *a, size_t n, int *min, int *max) {
    int lo = INT_MAX, hi = INT_MIN;
    for (size_t i = 0; i < n; i++) {
        if (a[i] < lo)
            lo = a[i];
        if (a[i] > hi)
            hi = a[i];
    }
    *min = lo;
    *max = hi;
}
//// driver
static void drive_min_and_max(void) {
    int x, y;
    each_array (a, n) {
        min_and_max(a, n, &x, &y);
        show(x);
        show(y);
    }
}

//// case bubble_sort
//// function
void bubble_sort(int *a, int n) {
    bool swapped = true;
    while (swapped) {
        swapped = false;
        for (int i = 1; i < n; i++)
            if (a[i - 1] > a[i]) {
                int t = a[i];
                a[i] = a[i - 1];
                a[i - 1] = t;
                swapped = true;
            }
        n--;
    }
}
//// driver
static void drive_bubble_sort(void) {
    each_array (a, n) {
        bubble_sort(a, n);
        show_array(a, n);
    }
}

//// case heap_sort
//// function
static void sift_down(int *a, int root, int n) {
    for (int child; (child = 2 * root + 1) < n; root = child) {
        if (child + 1 < n && a[child] < a[child + 1])
            child++;
        if (a[root] >= a[child])
            return;
        int t = a[root];
        a[root] = a[child];
        a[child] = t;
    }
}
void heap_sort(int *a, int n) {
    for (int i = n / 2 - 1; i >= 0; i--)
        sift_down(a, i, n);
    while (--n > 0) {
        int t = a[0];
        a[0] = a[n];
        a[n] = t;
        sift_down(a, 0, n);
    }
}
//// driver
static void drive_heap_sort(void) {
    each_array (a, n) {
        heap_sort(a, n);
        show_array(a, n);
    }
}

//// case drop_repeats
//// function
size_t drop_repeats(int *a, size_t n) {
    if (n == 0)
        return 0;
    size_t kept = 1;
    for (size_t i = 1; i < n; i++)
        if (a[i] != a[kept - 1])
            a[kept++] = a[i];
    return kept;
}
//// driver
static void drive_drop_repeats(void) {
    each_array (a, n) {
        for (int i = 0; i < n; i++)
            a[i] /= 60;
        int k = drop_repeats(a, n);
        show_array(a, k);
    }
}

//// case rotate_array
//// function
static void reverse_range(int *lo, int *hi) {
    while (lo + 1 < hi) {
        int t = *lo;
        *lo++ = *--hi;
        *hi = t;
    }
}
void rotate_array(int *a, int n, int by) {
    if (n == 0)
        return;
    by %= n;
    reverse_range(a, a + by);
    reverse_range(a + by, a + n);
    reverse_range(a, a + n);
}
//// driver
static void drive_rotate_array(void) {
    each_array (a, n) {
        rotate_array(a, n, 11);
        show_array(a, n);
    }
}

//// case best_subarray
//// function
int best_subarray(const int *a, int n) {
    int best = 0, here = 0;
    for (int i = 0; i < n; i++) {
        here = here + a[i] > 0 ? here + a[i] : 0;
        if (here > best)
            best = here;
    }
    return best;
}
//// driver
static void drive_best_subarray(void) {
    each_array (a, n)
        show(best_subarray(a, n));
}

//// case pascal_entry
//// function
unsigned pascal_entry(int n, int k) {
    unsigned row[n + 1];
    row[0] = 1;
    for (int i = 1; i <= n; i++) {
        row[i] = 1;
        for (int j = i - 1; j > 0; j--)
            row[j] += row[j - 1];
    }
    return row[k];
}
//// driver
static void drive_pascal_entry(void) {
    for (int n = 0; n < 30; n += 3)
        show(pascal_entry(n, n / 2));
}

//// case knapsack
//// function
int knapsack(const uint8_t *weight, const uint8_t *value, int n, int capacity) {
    int best[301] = {0};
    for (int i = 0; i < n; i++)
        for (int w = capacity; w >= weight[i]; w--) {
            int with = best[w - weight[i]] + value[i];
            if (with > best[w])
                best[w] = with;
        }
    return best[capacity];
}
//// driver
static void drive_knapsack(void) {
    each_bytes (p, n)
        show(knapsack(p, p + n / 2, n / 2, 300 - n));
}
