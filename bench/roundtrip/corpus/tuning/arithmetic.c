//// case power_mod
//// function
uint32_t power_mod(uint32_t base, uint32_t exponent, uint32_t modulus) {
    uint64_t result = 1, b = base % modulus;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = result * b % modulus;
        b = b * b % modulus;
    }
    return result;
}
//// driver
static void drive_power_mod(void) {
    each_int (a)
        each_small (b)
            show(power_mod(a, b, 1000000007));
}

//// case unsigned_quotients
//// function
uint64_t unsigned_quotients(uint64_t x, uint32_t y) {
    return x / 7 + x % 1000003 + y / 7 + y % 60;
}
//// driver
static void drive_unsigned_quotients(void) {
    each_wide (x)
        each_int (y)
            show(unsigned_quotients(x, y));
}

//// case floor_divide
//// function
int floor_divide(int a, int b) {
    int q = a / b;
    if (a % b != 0 && (a < 0) != (b < 0))
        q--;
    return q;
}
//// driver
static void drive_floor_divide(void) {
    each_small (a)
        each_small (b)
            if (b)
                show(floor_divide(a, b));
}

//// case integer_root
//// function
uint32_t integer_root(uint64_t n) {
    uint64_t root = 0, bit = (uint64_t)1 << 62;
    while (bit > n)
        bit >>= 2;
    for (; bit; bit >>= 2) {
        if (n >= root + bit) {
            n -= root + bit;
            root = (root >> 1) + bit;
        } else
            root >>= 1;
    }
    return root;
}
//// driver
static void drive_integer_root(void) {
    each_wide (x)
        show(integer_root(x));
}

//// case collatz_steps
//// function
int collatz_steps(uint64_t n) {
    int steps = 0;
    while (n > 1) {
        n = n % 2 ? 3 * n + 1 : n / 2;
        steps++;
    }
    return steps;
}
//// driver
static void drive_collatz_steps(void) {
    for (int n = 0; n < 40; n++)
        show(collatz_steps(n * n));
}

//// case is_leap_year
//// function
int is_leap_year(int year) {
    return (year % 4 == 0 && year % 100 != 0) || year % 400 == 0;
}
//// driver
static void drive_is_leap_year(void) {
    for (int y = -400; y < 2500; y += 25)
        show(is_leap_year(y));
}

//// case saturating_add
//// function
int32_t saturating_add(int32_t a, int32_t b) {
    int64_t sum = (int64_t)a + b;
    if (sum > INT32_MAX)
        return INT32_MAX;
    if (sum < INT32_MIN)
        return INT32_MIN;
    return sum;
}
//// driver
static void drive_saturating_add(void) {
    each_int (a)
        each_int (b)
            show(saturating_add(a, b));
}

//// case checked_area
//// function
bool checked_area(int width, int height, int border, int *area) {
    int inner;
    if (__builtin_mul_overflow(width, height, &inner))
        return false;
    return !__builtin_add_overflow(inner, border, area);
}
//// driver
static void drive_checked_area(void) {
    int r = 0;
    each_int (a)
        each_small (b) {
            show(checked_area(a, b, a, &r));
            show(r);
        }
}

//// case multiply_high only64
//// function
uint64_t multiply_high(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}
//// driver
static void drive_multiply_high(void) {
    each_wide (a)
        each_wide (b)
            show(multiply_high(a, b));
}

//// case add_bignum
//// function
unsigned add_bignum(uint64_t *a, const uint64_t *b, int n) {
    unsigned carry = 0;
    for (int i = 0; i < n; i++) {
        uint64_t sum = a[i] + b[i];
        unsigned next = sum < b[i];
        a[i] = sum + carry;
        carry = next | (a[i] < sum);
    }
    return carry;
}
//// driver
static void drive_add_bignum(void) {
    each_wide (x)
        each_wide (y) {
            uint64_t a[] = {x, -1, y}, b[] = {y, 0, x};
            show(add_bignum(a, b, 3));
            show_array(a, 3);
        }
}

//// case mix_narrow
//// function
int16_t mix_narrow(int8_t a, uint8_t b, int16_t c, uint16_t d) {
    int8_t low = a + b;
    uint16_t high = c * 3 - d;
    return low < 0 ? high / 5 : (high >> 2) + low;
}
//// driver
static void drive_mix_narrow(void) {
    each_int (x)
        each_small (y)
            show(mix_narrow(x, y, x >> 3, y * 7));
}

//// case fixed_multiply
//// function
int32_t fixed_multiply(int32_t a, int32_t b) {
    return ((int64_t)a * b + 0x8000) >> 16;
}
//// driver
static void drive_fixed_multiply(void) {
    each_int (a)
        each_small (b)
            show(fixed_multiply(a, b));
}

//// case modular_inverse
//// function
int modular_inverse(int a, int m) {
    int t = 0, next_t = 1, r = m, next_r = a;
    while (next_r) {
        int q = r / next_r, old = t;
        t = next_t;
        next_t = old - q * next_t;
        old = r;
        r = next_r;
        next_r = old - q * next_r;
    }
    if (r > 1)
        return -1;
    return t < 0 ? t + m : t;
}
//// driver
static void drive_modular_inverse(void) {
    for (int a = 1; a < 40; a++)
        show(modular_inverse(a, 360));
}

//// case luhn_valid
//// function
bool luhn_valid(const char *digits) {
    int sum = 0;
    bool twice = false;
    for (int i = strlen(digits); i-- > 0; twice = !twice) {
        int d = digits[i] - '0';
        if (d < 0 || d > 9)
            return false;
        if (twice && (d *= 2) > 9)
            d -= 9;
        sum += d;
    }
    return sum % 10 == 0;
}
//// driver
static void drive_luhn_valid(void) {
    each_text (s)
        show(luhn_valid(s));
    show(luhn_valid("79927398713"));
    show(luhn_valid("79927398714"));
    show(luhn_valid("59"));
}

//// case align_up
//// function
size_t align_up(size_t n, size_t unit) {
    return unit ? (n + unit - 1) / unit * unit : n;
}
//// driver
static void drive_align_up(void) {
    for (int n = 0; n < 50; n += 7)
        for (int u = 0; u < 9; u++)
            show(align_up(n, u));
}
