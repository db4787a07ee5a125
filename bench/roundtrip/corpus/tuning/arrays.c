//// case sum_ints
//// function
int sum_ints(const int *a, int n) {
    int total = 0;
    for (int i = 0; i < n; i++)
        total += a[i];
    return total;
}
//// driver
static void drive_sum_ints(void) {
    each_array (a, n)
        show(sum_ints(a, n));
}

//// case index_of_max
//// function
int index_of_max(const int *a, int n) {
    int best = -1;
    for (int i = 0; i < n; i++)
        if (best < 0 || a[i] > a[best])
            best = i;
    return best;
}
//// driver
static void drive_index_of_max(void) {
    each_array (a, n)
        show(index_of_max(a, n));
}

//// case insertion_sort
//// function
void insertion_sort(int *a, int n) {
    for (int i = 1; i < n; i++) {
        int key = a[i], j = i - 1;
        while (j >= 0 && a[j] > key) {
            a[j + 1] = a[j];
            j--;
        }
        a[j + 1] = key;
    }
}
//// driver
static void drive_insertion_sort(void) {
    each_array (a, n) {
        insertion_sort(a, n);
        show_array(a, n);
    }
}

//// case binary_search
//// function
int binary_search(const int *a, int n, int key) {
    int lo = 0, hi = n - 1;
    while (lo <= hi) {
        int mid = lo + (hi - lo) / 2;
        if (a[mid] == key)
            return mid;
        if (a[mid] < key)
            lo = mid + 1;
        else
            hi = mid - 1;
    }
    return -lo - 1;
}
//// driver
static void drive_binary_search(void) {
    int a[] = {-17, -3, 0, 2, 7, 8, 31, 100, 101};
    each_small (x) {
        show(binary_search(a, 9, x));
        show(binary_search(a, 0, x));
    }
}

//// case merge_sorted
//// function
int merge_sorted(const int *a, int n, const int *b, int m, int *out) {
    int i = 0, j = 0, k = 0;
    while (i < n && j < m)
        out[k++] = a[i] <= b[j] ? a[i++] : b[j++];
    while (i < n)
        out[k++] = a[i++];
    while (j < m)
        out[k++] = b[j++];
    return k;
}
//// driver
static void drive_merge_sorted(void) {
    int o[160];
    each_array (a, n) {
        int k = merge_sorted(a, n / 3, a + n / 3, n - n / 3, o);
        show_array(o, k);
    }
}

//// case prefix_sums
//// function
void prefix_sums(const int *a, int64_t *out, unsigned n) {
    int64_t total = 0;
    for (unsigned i = 0; i < n; i++)
        out[i] = total += a[i];
}
//// driver
static void drive_prefix_sums(void) {
    int64_t o[80];
    each_array (a, n) {
        prefix_sums(a, o, n);
        show_array(o, n);
    }
}

//// case multiply_matrices
//// function
void multiply_matrices(const int *a, const int *b, int *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}
//// driver
static void drive_multiply_matrices(void) {
    int c[64];
    each_array (a, n) {
        int k = n / 9;
        multiply_matrices(a, a + 1, c, k);
        show_array(c, k * k);
    }
}

//// case transpose4
//// function
void transpose4(int m[4][4]) {
    for (int i = 0; i < 4; i++)
        for (int j = i + 1; j < 4; j++) {
            int t = m[i][j];
            m[i][j] = m[j][i];
            m[j][i] = t;
        }
}
//// driver
static void drive_transpose4(void) {
    each_array (a, n) {
        transpose4((int(*)[4])a);
        show_array(a, 16);
    }
}

//// case count_primes
//// function
int count_primes(int limit) {
    char composite[1024];
    if (limit < 2 || limit >= 1024)
        return 0;
    memset(composite, 0, limit + 1);
    int count = 0;
    for (int i = 2; i <= limit; i++) {
        if (composite[i])
            continue;
        count++;
        for (int j = i * i; j <= limit; j += i)
            composite[j] = 1;
    }
    return count;
}
//// driver
static void drive_count_primes(void) {
    each_small (x)
        show(count_primes(x));
}

//// case most_common_byte
//// function
int most_common_byte(const uint8_t *p, size_t n) {
    unsigned counts[256] = {0};
    while (n--)
        counts[*p++]++;
    int best = 0;
    for (int i = 1; i < 256; i++)
        if (counts[i] > counts[best])
            best = i;
    return best;
}
//// driver
static void drive_most_common_byte(void) {
    each_bytes (p, n)
        show(most_common_byte(p, n));
}

//// case longest_rise
//// function
int longest_rise(const int *a, int n) {
    int length[n + 1];
    int best = 0;
    for (int i = 0; i < n; i++) {
        length[i] = 1;
        for (int j = 0; j < i; j++)
            if (a[j] < a[i] && length[j] >= length[i])
                length[i] = length[j] + 1;
        if (length[i] > best)
            best = length[i];
    }
    return best;
}
//// driver
static void drive_longest_rise(void) {
    each_array (a, n)
        show(longest_rise(a, n));
}

//// case find_pair
//// function
bool find_pair(const int *a, int n, int sum, int *first, int *second) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++)
            if (a[i] + a[j] == sum) {
                *first = i;
                *second = j;
                return true;
            }
    return false;
}
//// driver
static void drive_find_pair(void) {
    int x = -1, y = -1;
    each_array (a, n) {
        show(find_pair(a, n, 12, &x, &y));
        show(x);
        show(y);
    }
}

//// case three_way_partition
//// function
void three_way_partition(int *a, int n, int pivot) {
    int lo = 0, i = 0, hi = n;
    while (i < hi) {
        int v = a[i];
        if (v < pivot) {
            a[i++] = a[lo];
            a[lo++] = v;
        } else if (v > pivot) {
            a[i] = a[--hi];
            a[hi] = v;
        } else
            i++;
    }
}
//// driver
static void drive_three_way_partition(void) {
    each_array (a, n) {
        three_way_partition(a, n, a[2]);
        show_array(a, n);
    }
}

//// case life_neighbours
//// function
int life_neighbours(const uint8_t grid[8][8], int row, int col) {
    int n = 0;
    for (int r = row - 1; r <= row + 1; r++)
        for (int c = col - 1; c <= col + 1; c++) {
            if (r < 0 || r > 7 || c < 0 || c > 7 || (r == row && c == col))
                continue;
            n += grid[r][c] & 1;
        }
    return n;
}
//// driver
static void drive_life_neighbours(void) {
    each_bytes (p, n)
        for (int i = 0; i < 8; i++)
            show(life_neighbours((void *)p, i, (n + i) % 8));
}

//// case next_permutation
//// function
bool next_permutation(int *a, int n) {
    int i = n - 2;
    while (i >= 0 && a[i] >= a[i + 1])
        i--;
    if (i < 0)
        return false;
    int j = n - 1;
    while (a[j] <= a[i])
        j--;
    int t = a[i];
    a[i] = a[j];
    a[j] = t;
    for (i++, j = n - 1; i < j; i++, j--) {
        t = a[i];
        a[i] = a[j];
        a[j] = t;
    }
    return true;
}
//// driver
static void drive_next_permutation(void) {
    int a[] = {1, 2, 2, 3, 4};
    while (next_permutation(a, 5))
        show_array(a, 5);
}

//// case shortest_hops
//// function
int shortest_hops(const uint8_t *edges, int from, int to) {
    int queue[8], hops[8];
    int head = 0, tail = 0;
    for (int i = 0; i < 8; i++)
        hops[i] = -1;
    hops[from] = 0;
    queue[tail++] = from;
    while (head < tail) {
        int v = queue[head++];
        for (int w = 0; w < 8; w++)
            if ((edges[v] >> w & 1) && hops[w] < 0) {
                hops[w] = hops[v] + 1;
                queue[tail++] = w;
            }
    }
    return hops[to];
}
//// driver
static void drive_shortest_hops(void) {
    each_bytes (p, n) {
        for (int i = 0; i < 8; i++)
            p[i] &= p[i + 8];
        for (int i = 0; i < 8; i++)
            show(shortest_hops(p, n % 8, i));
    }
}
