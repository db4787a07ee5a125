//// case count_ones
//// function
int count_ones(uint32_t x) {
    int n = 0;
    while (x) {
        x &= x - 1;
        n++;
    }
    return n;
}
//// driver
static void drive_count_ones(void) {
    each_int (x)
        show(count_ones(x));
}

//// case swap_bytes
//// function
uint32_t swap_bytes(uint32_t x) {
    return x >> 24 | (x >> 8 & 0xff00) | (x << 8 & 0xff0000) | x << 24;
}
//// driver
static void drive_swap_bytes(void) {
    each_int (x)
        show(swap_bytes(x));
}

//// case rotate_left
//// function
uint32_t rotate_left(uint32_t x, unsigned n) {
    n &= 31;
    return x << n | x >> (-n & 31);
}
//// driver
static void drive_rotate_left(void) {
    each_int (x)
        each_small (n)
            show(rotate_left(x, n));
}

//// case list_set_bits
//// function
int list_set_bits(uint32_t mask, uint8_t *out) {
    int n = 0;
    for (; mask; mask &= mask - 1)
        out[n++] = __builtin_ctz(mask);
    return n;
}
//// driver
static void drive_list_set_bits(void) {
    uint8_t o[32];
    each_int (x) {
        int n = list_set_bits(x, o);
        show_array(o, n);
    }
}

//// case signed_field
//// function
int32_t signed_field(uint32_t word, int low, int width) {
    uint32_t field = word >> low & ((1u << width) - 1);
    uint32_t sign = 1u << (width - 1);
    return (int32_t)(field ^ sign) - (int32_t)sign;
}
//// driver
static void drive_signed_field(void) {
    each_int (x)
        for (int w = 1; w < 20; w += 6)
            show(signed_field(x, w / 2, w));
}

//// case bitmap_update
//// function
bool bitmap_update(uint64_t *map, unsigned bit, bool on) {
    uint64_t mask = (uint64_t)1 << (bit % 64);
    bool was = map[bit / 64] & mask;
    if (on)
        map[bit / 64] |= mask;
    else
        map[bit / 64] &= ~mask;
    return was;
}
//// driver
static void drive_bitmap_update(void) {
    uint64_t m[4] = {0};
    each_bytes (p, n) {
        for (int i = 0; i < n; i++)
            show(bitmap_update(m, p[i], i % 3));
        show_array(m, 4);
    }
}

//// case read_big_endian
//// function
uint64_t read_big_endian(const uint8_t *p) {
    uint64_t v = 0;
    for (int i = 0; i < 8; i++)
        v = v << 8 | p[i];
    return v;
}
//// driver
static void drive_read_big_endian(void) {
    each_bytes (p, n)
        show(read_big_endian(p));
}

//// case write_varint
//// function
size_t write_varint(uint8_t *out, int64_t value) {
    uint64_t v = ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
    size_t n = 0;
    while (v >= 0x80) {
        out[n++] = v | 0x80;
        v >>= 7;
    }
    out[n++] = v;
    return n;
}
//// driver
static void drive_write_varint(void) {
    uint8_t o[10];
    each_wide (x) {
        int n = write_varint(o, x);
        show_array(o, n);
    }
}

//// case crc32_bitwise
//// function
uint32_t crc32_bitwise(const uint8_t *p, size_t n) {
    uint32_t crc = ~0u;
    while (n--) {
        crc ^= *p++;
        for (int k = 0; k < 8; k++)
            crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    }
    return ~crc;
}
//// driver
static void drive_crc32_bitwise(void) {
    each_bytes (p, n)
        show(crc32_bitwise(p, n));
}

//// case fnv1a
//// function
uint64_t fnv1a(const char *s) {
    uint64_t h = 14695981039346656037ull;
    while (*s) {
        h ^= (uint8_t)*s++;
        h *= 1099511628211ull;
    }
    return h;
}
//// driver
static void drive_fnv1a(void) {
    each_text (s)
        show(fnv1a(s));
}

//// case adler_checksum
//// function
uint32_t adler_checksum(const uint8_t *p, int n) {
    uint32_t a = 1, b = 0;
    for (int i = 0; i < n; i++) {
        a = (a + p[i]) % 65521;
        b = (b + a) % 65521;
    }
    return b << 16 | a;
}
//// driver
static void drive_adler_checksum(void) {
    each_bytes (p, n)
        show(adler_checksum(p, n));
}

//// case internet_checksum
//// function
uint16_t internet_checksum(const uint8_t *p, int n) {
    uint32_t sum = 0;
    for (; n > 1; n -= 2, p += 2)
        sum += p[0] << 8 | p[1];
    if (n)
        sum += p[0] << 8;
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return ~sum;
}
//// driver
static void drive_internet_checksum(void) {
    each_bytes (p, n)
        show(internet_checksum(p, n));
}

//// case xorshift_next
//// function
uint64_t xorshift_next(uint64_t *state) {
    uint64_t x = *state;
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
    return *state = x;
}
//// driver
static void drive_xorshift_next(void) {
    each_wide (x) {
        uint64_t s = x;
        show(xorshift_next(&s));
        show(xorshift_next(&s));
    }
}

//// case tea_encrypt
//// function
void tea_encrypt(uint32_t v[2], const uint32_t key[4]) {
    uint32_t a = v[0], b = v[1], sum = 0;
    for (int i = 0; i < 32; i++) {
        sum += 0x9e3779b9;
        a += ((b << 4) + key[0]) ^ (b + sum) ^ ((b >> 5) + key[1]);
        b += ((a << 4) + key[2]) ^ (a + sum) ^ ((a >> 5) + key[3]);
    }
    v[0] = a;
    v[1] = b;
}
//// driver
static void drive_tea_encrypt(void) {
    each_array (a, n) {
        tea_encrypt((uint32_t *)a, (uint32_t *)a + 2);
        show_array(a, 2);
    }
}

//// case pack_rgb565
//// function
uint16_t pack_rgb565(uint8_t r, uint8_t g, uint8_t b) {
    return (r >> 3) << 11 | (g >> 2) << 5 | b >> 3;
}
//// driver
static void drive_pack_rgb565(void) {
    each_bytes (p, n)
        show(pack_rgb565(p[0], p[1], p[2]));
}

//// case gray_decode
//// function
uint16_t gray_decode(uint16_t g) {
    uint16_t b = 0;
    for (; g; g >>= 1)
        b ^= g;
    return b;
}
//// driver
static void drive_gray_decode(void) {
    each_int (x)
        show(gray_decode(x));
}

//// case murmur_block
//// function
uint32_t murmur_block(const void *data, size_t words, uint32_t h) {
    for (size_t i = 0; i < words; i++) {
        uint32_t k;
        memcpy(&k, (const char *)data + 4 * i, 4);
        k *= 0xcc9e2d51;
        k = k << 15 | k >> 17;
        h ^= k * 0x1b873593;
        h = (h << 13 | h >> 19) * 5 + 0xe6546b64;
    }
    return h ^ h >> 16;
}
//// driver
static void drive_murmur_block(void) {
    each_bytes (p, n)
        show(murmur_block(p + 1, n / 4, n));
}
