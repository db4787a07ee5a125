//// case base64_encode
//// function
size_t base64_encode(const uint8_t *p, size_t n, char *out) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t k = 0;
    for (size_t i = 0; i < n; i += 3) {
        uint32_t v = p[i] << 16 | (i + 1 < n ? p[i + 1] << 8 : 0) | (i + 2 < n ? p[i + 2] : 0);
        out[k++] = alphabet[v >> 18];
        out[k++] = alphabet[v >> 12 & 63];
        out[k++] = i + 1 < n ? alphabet[v >> 6 & 63] : '=';
        out[k++] = i + 2 < n ? alphabet[v & 63] : '=';
    }
    out[k] = 0;
    return k;
}
//// driver
static void drive_base64_encode(void) {
    char b[128];
    each_bytes (p, n) {
        show(base64_encode(p, n, b));
        show_text(b);
    }
}

//// case day_of_year
//// function
static const short month_starts[12] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
int day_of_year(int month, int day, int leap) {
    if (month < 1 || month > 12)
        return -1;
    return month_starts[month - 1] + day + (leap && month > 2);
}
//// driver
static void drive_day_of_year(void) {
    for (int m = 0; m < 14; m++)
        show(day_of_year(m, m + 3, m & 1));
}

//// case to_roman
//// function
void to_roman(int n, char *out) {
    static const struct {
        int value;
        const char *text;
    } parts[] = {{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"},
                 {40, "XL"},  {10, "X"},   {9, "IX"},  {5, "V"},    {4, "IV"},  {1, "I"}};
    *out = 0;
    for (int i = 0; i < 13; i++)
        for (; n >= parts[i].value; n -= parts[i].value)
            strcat(out, parts[i].text);
}
//// driver
static void drive_to_roman(void) {
    char b[64];
    for (int n = 0; n < 4000; n += 111) {
        to_roman(n, b);
        show_text(b);
    }
}

//// case keyword_index
//// function
static const char *const keywords[] = {"a", "else", "for", "racecar", "while", NULL};
int keyword_index(const char *word) {
    for (int i = 0; keywords[i]; i++)
        if (strcmp(word, keywords[i]) == 0)
            return i;
    return -1;
}
//// driver
static void drive_keyword_index(void) {
    each_text (s)
        show(keyword_index(s));
    show(keyword_index("while"));
}

//// case crc16_cached
//// function
static uint16_t crc16_table[256];
static bool crc16_ready;
uint16_t crc16_cached(const uint8_t *p, int n) {
    if (!crc16_ready) {
        for (int i = 0; i < 256; i++) {
            uint16_t c = i;
            for (int k = 0; k < 8; k++)
                c = c & 1 ? c >> 1 ^ 0xa001 : c >> 1;
            crc16_table[i] = c;
        }
        crc16_ready = true;
    }
    uint16_t crc = 0;
    while (n--)
        crc = crc >> 8 ^ crc16_table[(crc ^ *p++) & 255];
    return crc;
}
//// driver
static void drive_crc16_cached(void) {
    each_bytes (p, n)
        show(crc16_cached(p, n));
}

//// case count_stairs
//// function
uint64_t count_stairs(int n) {
    static uint64_t known[64];
    if (n < 0)
        return 0;
    if (n == 0)
        return 1;
    if (!known[n])
        known[n] = count_stairs(n - 1) + count_stairs(n - 2) + count_stairs(n - 3);
    return known[n];
}
//// driver
static void drive_count_stairs(void) {
    for (int n = 0; n < 64; n += 7)
        show(count_stairs(n));
}

//// case size_text
//// function
const char *size_text(unsigned bytes) {
    static char text[32];
    const char *units[] = {"B", "KiB", "MiB", "GiB"};
    int unit = 0;
    while (bytes >= 1024) {
        bytes /= 1024;
        unit++;
    }
    snprintf(text, sizeof text, "%u %s", bytes, units[unit]);
    return text;
}
//// driver
static void drive_size_text(void) {
    each_int (x)
        show_text(size_text(x));
}

//// case moving_average
//// function
int moving_average(int sample) {
    static struct {
        int samples[4];
        unsigned next;
        int sum;
    } window;
    window.sum += sample - window.samples[window.next];
    window.samples[window.next] = sample;
    window.next = (window.next + 1) % 4;
    return window.sum / 4;
}
//// driver
static void drive_moving_average(void) {
    each_small (x)
        show(moving_average(x));
}

//// case knight_moves
//// function
int knight_moves(int x, int y) {
    const int dx[] = {1, 2, 2, 1, -1, -2, -2, -1}, dy[] = {2, 1, -1, -2, -2, -1, 1, 2};
    int n = 0;
    for (int i = 0; i < 8; i++)
        if (x + dx[i] >= 0 && x + dx[i] < 8 && y + dy[i] >= 0 && y + dy[i] < 8)
            n++;
    return n;
}
//// driver
static void drive_knight_moves(void) {
    for (int i = 0; i < 64; i += 3)
        show(knight_moves(i / 8, i % 8));
}

//// case interpolate_gain float
//// function
float interpolate_gain(float position) {
    static const float gains[] = {0, 0.125f, 0.5f, 0.75f, 1, 1.5f};
    if (position <= 0)
        return gains[0];
    if (position >= 5)
        return gains[5];
    int i = (int)position;
    return gains[i] + (gains[i + 1] - gains[i]) * (position - i);
}
//// driver
static void drive_interpolate_gain(void) {
    each_real (x)
        show_real(interpolate_gain(x));
}
