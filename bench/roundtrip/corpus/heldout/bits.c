//// case count_ones_wide
//// function
unsigned count_ones_wide(uint64_t x) {
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
    return x * 0x0101010101010101 >> 56;
}
//// driver
static void drive_count_ones_wide(void) {
    each_wide (x)
        show(count_ones_wide(x));
}

//// case reverse_bits
//// function
uint32_t reverse_bits(uint32_t x) {
    uint32_t r = 0;
    for (int i = 0; i < 32; i++) {
        r = r << 1 | (x & 1);
        x >>= 1;
    }
    return r;
}
//// driver
static void drive_reverse_bits(void) {
    each_int (x)
        show(reverse_bits(x));
}

//// case next_power_of_two
//// function
uint32_t next_power_of_two(uint32_t x) {
    x--;
    x |= x >> 1;
    x |= x >> 2;
    x |= x >> 4;
    x |= x >> 8;
    x |= x >> 16;
    return x + 1;
}
//// driver
static void drive_next_power_of_two(void) {
    each_int (x)
        show(next_power_of_two(x));
}

//// case floor_log2
//// function
int floor_log2(uint64_t x) {
    return x ? 63 - __builtin_clzll(x) : -1;
}
//// driver
static void drive_floor_log2(void) {
    each_wide (x)
        show(floor_log2(x));
}
