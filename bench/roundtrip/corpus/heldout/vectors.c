//// case xor_bytes
//// function
void xor_bytes(uint8_t *p, size_t n, uint8_t key) {
    for (size_t i = 0; i < n; i++)
        p[i] ^= key;
}
//// driver
static void drive_xor_bytes(void) {
    each_bytes (p, n) {
        xor_bytes(p, n, 0xa5);
        show_array(p, n + 1);
    }
}

//// case fill_sequence
//// function
void fill_sequence(int *a, int n, int start, int step) {
    for (int i = 0; i < n; i++)
        a[i] = start + i * step;
}
//// driver
static void drive_fill_sequence(void) {
    each_array (a, n) {
        fill_sequence(a, n, a[0], a[1]);
        show_array(a, n + 1);
    }
}

//// case scale_and_add float
//// function
void scale_and_add(float *y, const float *x, float k, int n) {
    for (int i = 0; i < n; i++)
        y[i] += k * x[i];
}
//// driver
static void drive_scale_and_add(void) {
    float x[80], y[80];
    each_array (a, n) {
        for (int i = 0; i < 80; i++) {
            x[i] = a[i];
            y[i] = i;
        }
        scale_and_add(y, x, 0.25f, n);
        show_reals(y, n);
    }
}

//// case widen_samples
//// function
void widen_samples(const int8_t *in, int32_t *out, size_t n) {
    for (size_t i = 0; i < n; i++)
        out[i] = in[i] * 256;
}
//// driver
static void drive_widen_samples(void) {
    int32_t o[80];
    each_bytes (p, n) {
        widen_samples((int8_t *)p, o, n);
        show_array(o, n);
    }
}

//// case to_grey
//// function
void to_grey(const uint8_t *rgb, uint8_t *grey, int pixels) {
    for (int i = 0; i < pixels; i++, rgb += 3)
        grey[i] = (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) >> 8;
}
//// driver
static void drive_to_grey(void) {
    uint8_t g[32];
    each_bytes (p, n) {
        to_grey(p, g, n / 3);
        show_array(g, n / 3);
    }
}
