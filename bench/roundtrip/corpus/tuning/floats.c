//// case mean_of float
//// function
double mean_of(const double *a, int n) {
    if (n == 0)
        return 0;
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i];
    return sum / n;
}
//// driver
static void drive_mean_of(void) {
    each_reals (a, n)
        show_real(mean_of(a, n));
}

//// case deviation float
//// function
double deviation(const double *a, size_t n) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        double d = a[i] - mean;
        mean += d / (i + 1);
        squares += d * (a[i] - mean);
    }
    return n > 1 ? sqrt(squares / (n - 1)) : 0;
}
//// driver
static void drive_deviation(void) {
    each_reals (a, n)
        show_real(deviation(a, n));
}

//// case horner float
//// function
double horner(const double *coefficients, int n, double x) {
    double y = 0;
    while (n-- > 0)
        y = y * x + coefficients[n];
    return y;
}
//// driver
static void drive_horner(void) {
    each_reals (a, n)
        show_real(horner(a, n, 0.75));
}

//// case solve_quadratic float
//// function
int solve_quadratic(double a, double b, double c, double *roots) {
    double d = b * b - 4 * a * c;
    if (a == 0 || d < 0)
        return 0;
    roots[0] = (-b + sqrt(d)) / (2 * a);
    if (d == 0)
        return 1;
    roots[1] = (-b - sqrt(d)) / (2 * a);
    return 2;
}
//// driver
static void drive_solve_quadratic(void) {
    double r[2];
    each_real (a)
        each_real (b) {
            int n = solve_quadratic(a, b, 1, r);
            show_reals(r, n);
        }
}

//// case smooth_step float
//// function
float smooth_step(float lo, float hi, float x) {
    float t = (x - lo) / (hi - lo);
    t = t < 0 ? 0 : t > 1 ? 1 : t;
    return t * t * (3 - 2 * t);
}
//// driver
static void drive_smooth_step(void) {
    each_real (x)
        show_real(smooth_step(-2, 6, x));
}

//// case round_half_away float
//// function
int round_half_away(double x) {
    return (int)(x < 0 ? x - 0.5 : x + 0.5);
}
//// driver
static void drive_round_half_away(void) {
    each_real (x)
        show(round_half_away(x));
}

//// case percent_of float
//// function
double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * part / whole : -1.0;
}
//// driver
static void drive_percent_of(void) {
    each_wide (a)
        each_wide (b)
            show_real(percent_of(a, b));
}

//// case classify_real float
//// function
int classify_real(double x) {
    if (x != x)
        return 0;
    if (isinf(x))
        return x > 0 ? 1 : 2;
    if (x == 0)
        return signbit(x) ? 3 : 4;
    return x < 1e-2 && x > -1e-2 ? 5 : 6;
}
//// driver
static void drive_classify_real(void) {
    each_real (x)
        show(classify_real(x));
    show(classify_real(NAN));
    show(classify_real(INFINITY));
    show(classify_real(-INFINITY));
    show(classify_real(-0.0));
}

//// case mandelbrot_steps float
//// function
int mandelbrot_steps(double cr, double ci, int limit) {
    double x = 0, y = 0;
    int n = 0;
    while (n < limit && x * x + y * y <= 4) {
        double t = x * x - y * y + cr;
        y = 2 * x * y + ci;
        x = t;
        n++;
    }
    return n;
}
//// driver
static void drive_mandelbrot_steps(void) {
    each_real (a)
        each_real (b)
            show(mandelbrot_steps(a / 3, b / 4, 20));
}

//// case parse_real float
//// function
double parse_real(const char *s) {
    double value = 0, scale = 1;
    bool negative = *s == '-';
    if (negative)
        s++;
    for (; *s >= '0' && *s <= '9'; s++)
        value = value * 10 + (*s - '0');
    if (*s == '.')
        for (s++; *s >= '0' && *s <= '9'; s++)
            value += (*s - '0') * (scale /= 10);
    return negative ? -value : value;
}
//// driver
static void drive_parse_real(void) {
    each_text (s)
        show_real(parse_real(s));
}

//// case normalise3 float
//// function
float normalise3(float v[3]) {
    float length = sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    if (length > 0)
        for (int i = 0; i < 3; i++)
            v[i] /= length;
    return length;
}
//// driver
static void drive_normalise3(void) {
    each_real (x) {
        float v[] = {x, 2 * x, x * x};
        show_real(normalise3(v));
        show_reals(v, 3);
    }
}

//// case to_pcm float
//// function
int16_t to_pcm(float sample) {
    float scaled = sample * 32768.0f;
    if (scaled >= 32767.0f)
        return 32767;
    if (scaled <= -32768.0f)
        return -32768;
    return (int16_t)scaled;
}
//// driver
static void drive_to_pcm(void) {
    each_real (x)
        show(to_pcm(x));
}

//// case wrap_angle float
//// function
double wrap_angle(double degrees) {
    double turns = floor(degrees / 360);
    degrees -= turns * 360;
    return degrees > 180 ? degrees - 360 : degrees;
}
//// driver
static void drive_wrap_angle(void) {
    each_real (x)
        show_real(wrap_angle(x * 50));
}
