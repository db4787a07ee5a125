//// case newton_root float
//// function
double newton_root(double x) {
    if (x <= 0)
        return 0;
    double guess = x > 1 ? x / 2 : 1;
    for (int i = 0; i < 60 && fabs(guess * guess - x) > 1e-12 * x; i++)
        guess = (guess + x / guess) / 2;
    return guess;
}
//// driver
static void drive_newton_root(void) {
    each_real (x)
        show_real(newton_root(x));
}

//// case inverse_root float
//// function
float inverse_root(float x) {
    union {
        float f;
        uint32_t i;
    } u = {x};
    u.i = 0x5f3759df - (u.i >> 1);
    return u.f * (1.5f - 0.5f * x * u.f * u.f);
}
//// driver
static void drive_inverse_root(void) {
    each_real (x)
        if (x > 0)
            show_real(inverse_root(x));
}

//// case power_int float
//// function
double power_int(double x, int n) {
    double r = 1;
    for (unsigned k = n < 0 ? -n : n; k; k /= 2) {
        if (k & 1)
            r *= x;
        x *= x;
    }
    return n < 0 ? 1 / r : r;
}
//// driver
static void drive_power_int(void) {
    each_real (x)
        for (int n = -3; n < 8; n += 2)
            show_real(power_int(x, n));
}

//// case damped_wave float
//// function
double damped_wave(double t, float decay, int harmonic) {
    return exp(-decay * t) * sin(harmonic * t) + pow(t, 1.5);
}
//// driver
static void drive_damped_wave(void) {
    each_real (x)
        if (x >= 0)
            show_real(damped_wave(x, 0.5f, 3));
}

//// case mixed_arguments float
//// function
double mixed_arguments(int a, double b, float c, int64_t d, double e, unsigned f, float g) {
    return a * b + c / 2 - d + e * f - g;
}
//// driver
static void drive_mixed_arguments(void) {
    each_real (x)
        each_small (n)
            show_real(mixed_arguments(n, x, 1.5f, n * 3, -x, 7, n));
}
