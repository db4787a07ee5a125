//// case add_arrays
//// function
void add_arrays(int *out, const int *a, const int *b, int n) {
    for (int i = 0; i < n; i++)
        out[i] = a[i] + b[i];
}
//// driver
static void drive_add_arrays(void) {
    int o[80];
    each_array (a, n) {
        add_arrays(o, a, a + 3, n);
        show_array(o, n);
        add_arrays(a + 1, a, o, n);
        show_array(a, n);
    }
}

//// case dot_shorts
//// function
int dot_shorts(const int16_t *a, const int16_t *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}
//// driver
static void drive_dot_shorts(void) {
    int16_t h[80];
    each_array (a, n) {
        for (int i = 0; i < 80; i++)
            h[i] = a[i] * 9;
        show(dot_shorts(h, h + 2, n));
    }
}

//// case count_byte
//// function
size_t count_byte(const uint8_t *p, size_t n, uint8_t c) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += p[i] == c;
    return count;
}
//// driver
static void drive_count_byte(void) {
    each_bytes (p, n) {
        for (int i = 0; i < n; i++)
            p[i] &= 0x83;
        show(count_byte(p, n, 0x81));
    }
}

//// case clamp_all
//// function
void clamp_all(int *a, int n, int lo, int hi) {
    for (int i = 0; i < n; i++)
        a[i] = a[i] < lo ? lo : a[i] > hi ? hi : a[i];
}
//// driver
static void drive_clamp_all(void) {
    each_array (a, n) {
        clamp_all(a, n, -20, 45);
        show_array(a, n);
    }
}

//// case brighten
//// function
void brighten(uint8_t *pixels, int n, int amount) {
    for (int i = 0; i < n; i++) {
        int v = pixels[i] + amount;
        pixels[i] = v > 255 ? 255 : v;
    }
}
//// driver
static void drive_brighten(void) {
    each_bytes (p, n) {
        brighten(p, n, 70);
        show_array(p, n);
    }
}

//// case sum_abs_difference
//// function
unsigned sum_abs_difference(const uint8_t *a, const uint8_t *b, int n) {
    unsigned sum = 0;
    for (int i = 0; i < n; i++)
        sum += abs(a[i] - b[i]);
    return sum;
}
//// driver
static void drive_sum_abs_difference(void) {
    each_bytes (p, n)
        show(sum_abs_difference(p, p + 5, n));
}

//// case sum_squares_wide
//// function
int64_t sum_squares_wide(const int *a, int n) {
    int64_t sum = 0;
    for (int i = 0; i < n; i++)
        sum += (int64_t)a[i] * a[i];
    return sum;
}
//// driver
static void drive_sum_squares_wide(void) {
    each_array (a, n) {
        for (int i = 0; i < n; i++)
            a[i] *= 99991;
        show(sum_squares_wide(a, n));
    }
}
