//// case greatest_divisor
//// function
unsigned greatest_divisor(unsigned a, unsigned b) {
    while (b) {
        unsigned r = a % b;
        a = b;
        b = r;
    }
    return a;
}
//// driver
static void drive_greatest_divisor(void) {
    each_int (a)
        each_small (b)
            show(greatest_divisor(a, b));
}

//// case is_prime
//// function
bool is_prime(int n) {
    if (n < 2)
        return false;
    if (n % 2 == 0)
        return n == 2;
    for (int d = 3; d <= n / d; d += 2)
        if (n % d == 0)
            return false;
    return true;
}
//// driver
static void drive_is_prime(void) {
    for (int n = -2; n < 130; n++)
        show(is_prime(n));
}

//// case digit_sum
//// function
int digit_sum(int64_t n) {
    int sum = 0;
    while (n != 0) {
        sum += n % 10;
        n /= 10;
    }
    return sum;
}
//// driver
static void drive_digit_sum(void) {
    each_wide (x)
        show(digit_sum(x));
}

//// case divide_by_constants
//// function
void divide_by_constants(int x, int *out) {
    out[0] = x / 3;
    out[1] = x / 7;
    out[2] = x / 8;
    out[3] = x % 16;
    out[4] = x / -5;
    out[5] = x % 1000;
}
//// driver
static void drive_divide_by_constants(void) {
    int o[6];
    each_int (x) {
        divide_by_constants(x, o);
        show_array(o, 6);
    }
}

//// case days_from_civil
//// function
int days_from_civil(int y, int m, int d) {
    y -= m <= 2;
    int era = (y >= 0 ? y : y - 399) / 400;
    unsigned year = y - era * 400;
    unsigned day = (153 * (m > 2 ? m - 3 : m + 9) + 2) / 5 + d - 1;
    return era * 146097 + (int)(year * 365 + year / 4 - year / 100 + day) - 719468;
}
//// driver
static void drive_days_from_civil(void) {
    each_small (y)
        for (int m = 1; m < 13; m++)
            show(days_from_civil(y, m, m + 9));
}

//// case compare_wide
//// function
int compare_wide(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}
//// driver
static void drive_compare_wide(void) {
    each_wide (a)
        each_wide (b)
            show(compare_wide(a, b));
}

//// case median_of_three
//// function
int median_of_three(int a, int b, int c) {
    if (a > b) {
        int t = a;
        a = b;
        b = t;
    }
    if (b > c)
        b = c;
    return a > b ? a : b;
}
//// driver
static void drive_median_of_three(void) {
    each_small (a)
        each_small (b)
            show(median_of_three(a, b, 4));
}

//// case weigh_ten
//// function
int64_t weigh_ten(int a, int b, int c, int d, int e, int f, int g, short h, int64_t i, signed char j) {
    return a + 2 * b - 3 * c + d * e - f + 7 * g + h * j + i;
}
//// driver
static void drive_weigh_ten(void) {
    each_array (a, n)
        show(weigh_ten(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8] * 10000000000, a[9]));
}
