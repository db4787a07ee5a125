//// case text_length
//// function
size_t text_length(const char *s) {
    const char *p = s;
    while (*p)
        p++;
    return p - s;
}
//// driver
static void drive_text_length(void) {
    each_text (s)
        show(text_length(s));
}

//// case reverse_text
//// function
void reverse_text(char *s) {
    size_t n = strlen(s);
    for (size_t i = 0; i < n / 2; i++) {
        char c = s[i];
        s[i] = s[n - 1 - i];
        s[n - 1 - i] = c;
    }
}
//// driver
static void drive_reverse_text(void) {
    each_text (s) {
        reverse_text(s);
        show_text(s);
    }
}

//// case is_palindrome
//// function
bool is_palindrome(const char *s) {
    int i = 0, j = (int)strlen(s) - 1;
    while (i < j) {
        if (s[i++] != s[j--])
            return false;
    }
    return true;
}
//// driver
static void drive_is_palindrome(void) {
    each_text (s)
        show(is_palindrome(s));
}

//// case parse_decimal
//// function
int parse_decimal(const char *s) {
    int sign = 1, n = 0;
    while (*s == ' ')
        s++;
    if (*s == '-') {
        sign = -1;
        s++;
    } else if (*s == '+')
        s++;
    while (*s >= '0' && *s <= '9')
        n = n * 10 + (*s++ - '0');
    return sign * n;
}
//// driver
static void drive_parse_decimal(void) {
    each_text (s)
        show(parse_decimal(s));
}

//// case format_radix
//// function
char *format_radix(unsigned value, unsigned base, char *out) {
    char digits[33];
    int n = 0;
    do {
        digits[n++] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    char *p = out;
    while (n > 0)
        *p++ = digits[--n];
    *p = '\0';
    return out;
}
//// driver
static void drive_format_radix(void) {
    char b[40];
    each_int (x)
        for (int r = 2; r <= 16; r += 7)
            show_text(format_radix(x, r, b));
}

//// case trim_spaces
//// function
char *trim_spaces(char *s) {
    while (isspace((unsigned char)*s))
        s++;
    char *end = s + strlen(s);
    while (end > s && isspace((unsigned char)end[-1]))
        end--;
    *end = 0;
    return s;
}
//// driver
static void drive_trim_spaces(void) {
    each_text (s)
        show_text(trim_spaces(s));
}

//// case find_substring
//// function
int find_substring(const char *text, const char *word) {
    for (int i = 0; text[i]; i++) {
        int j = 0;
        while (word[j] && text[i + j] == word[j])
            j++;
        if (!word[j])
            return i;
    }
    return -1;
}
//// driver
static void drive_find_substring(void) {
    each_text (s) {
        show(find_substring(s, "l"));
        show(find_substring(s, "or"));
        show(find_substring(s, ""));
        show(find_substring(s, "the lazy"));
    }
}

//// case run_length_encode
//// function
int run_length_encode(const char *in, char *out) {
    int n = 0;
    while (*in) {
        int run = 1;
        while (in[run] == *in && run < 9)
            run++;
        if (run > 1)
            out[n++] = '0' + run;
        out[n++] = *in;
        in += run;
    }
    out[n] = 0;
    return n;
}
//// driver
static void drive_run_length_encode(void) {
    char b[256];
    each_text (s) {
        show(run_length_encode(s, b));
        show_text(b);
    }
}

//// case squeeze_char
//// function
size_t squeeze_char(char *s, char unwanted) {
    size_t j = 0;
    for (size_t i = 0; s[i]; i++)
        if (s[i] != unwanted)
            s[j++] = s[i];
    s[j] = 0;
    return j;
}
//// driver
static void drive_squeeze_char(void) {
    each_text (s) {
        show(squeeze_char(s, 'l'));
        show(squeeze_char(s, ' '));
        show_text(s);
    }
}

//// case glob_match
//// function
bool glob_match(const char *pattern, const char *s) {
    if (*pattern == 0)
        return *s == 0;
    if (*pattern == '*')
        return glob_match(pattern + 1, s) || (*s && glob_match(pattern, s + 1));
    if (*s && (*pattern == '?' || *pattern == *s))
        return glob_match(pattern + 1, s + 1);
    return false;
}
//// driver
static void drive_glob_match(void) {
    each_text (s) {
        show(glob_match("*o*d", s));
        show(glob_match("?", s));
        show(glob_match("/*/*.?", s));
        show(glob_match("*", s));
    }
}

//// case edit_distance
//// function
int edit_distance(const char *a, const char *b) {
    int n = strlen(b);
    int row[128];
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; a[i - 1]; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int best = diagonal + (a[i - 1] != b[j - 1]);
            if (row[j] + 1 < best)
                best = row[j] + 1;
            if (row[j - 1] + 1 < best)
                best = row[j - 1] + 1;
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[n];
}
//// driver
static void drive_edit_distance(void) {
    each_text (s) {
        show(edit_distance(s, "yellow word"));
        show(edit_distance("race", s));
    }
}

//// case are_anagrams
//// function
int are_anagrams(const char *a, const char *b) {
    int counts[256] = {0};
    while (*a)
        counts[(unsigned char)*a++]++;
    while (*b)
        counts[(unsigned char)*b++]--;
    for (int i = 0; i < 256; i++)
        if (counts[i])
            return 0;
    return 1;
}
//// driver
static void drive_are_anagrams(void) {
    each_text (s) {
        show(are_anagrams(s, "carrace"));
        show(are_anagrams(s, s));
    }
}

//// case ends_with
//// function
bool ends_with(const char *s, const char *suffix) {
    size_t n = strlen(s), m = strlen(suffix);
    return n >= m && memcmp(s + n - m, suffix, m) == 0;
}
//// driver
static void drive_ends_with(void) {
    each_text (s) {
        show(ends_with(s, "ld"));
        show(ends_with(s, ".c"));
        show(ends_with(s, ""));
    }
}

//// case bounded_copy
//// function
size_t bounded_copy(char *dst, const char *src, size_t size) {
    size_t n = strlen(src);
    if (size) {
        size_t take = n >= size ? size - 1 : n;
        memcpy(dst, src, take);
        dst[take] = 0;
    }
    return n;
}
//// driver
static void drive_bounded_copy(void) {
    char b[16] = "x";
    each_text (s)
        for (int n = 0; n < 16; n += 5) {
            show(bounded_copy(b, s, n));
            show_text(b);
        }
}

//// case utf8_count
//// function
int utf8_count(const unsigned char *s) {
    int n = 0;
    while (*s) {
        int extra = *s < 0x80             ? 0
                    : (*s & 0xe0) == 0xc0 ? 1
                    : (*s & 0xf0) == 0xe0 ? 2
                    : (*s & 0xf8) == 0xf0 ? 3
                                          : -1;
        if (extra < 0)
            return -1;
        s++;
        while (extra--)
            if ((*s++ & 0xc0) != 0x80)
                return -1;
        n++;
    }
    return n;
}
//// driver
static void drive_utf8_count(void) {
    each_text (s)
        show(utf8_count((unsigned char *)s));
    each_bytes (p, n) {
        p[n] = 0;
        show(utf8_count(p));
    }
}

//// case utf8_encode
//// function
int utf8_encode(uint32_t c, uint8_t *out) {
    if (c < 0x80) {
        out[0] = c;
        return 1;
    }
    if (c < 0x800) {
        out[0] = 0xc0 | c >> 6;
        out[1] = 0x80 | (c & 63);
        return 2;
    }
    if (c < 0x10000) {
        out[0] = 0xe0 | c >> 12;
        out[1] = 0x80 | (c >> 6 & 63);
        out[2] = 0x80 | (c & 63);
        return 3;
    }
    if (c > 0x10ffff)
        return 0;
    out[0] = 0xf0 | c >> 18;
    out[1] = 0x80 | (c >> 12 & 63);
    out[2] = 0x80 | (c >> 6 & 63);
    out[3] = 0x80 | (c & 63);
    return 4;
}
//// driver
static void drive_utf8_encode(void) {
    uint8_t b[4];
    each_int (x) {
        int n = utf8_encode(x, b);
        show_array(b, n);
    }
}

//// case split_fields
//// function
int split_fields(char *line, char separator, char **fields, int max) {
    int n = 0;
    while (n < max) {
        fields[n++] = line;
        line = strchr(line, separator);
        if (!line)
            break;
        *line++ = 0;
    }
    return n;
}
//// driver
static void drive_split_fields(void) {
    char *f[4];
    each_text (s) {
        int n = split_fields(s, ' ', f, 4);
        for (int i = 0; i < n; i++)
            show_text(f[i]);
    }
}

//// case parse_ipv4
//// function
bool parse_ipv4(const char *s, uint32_t *out) {
    uint32_t address = 0;
    for (int part = 0; part < 4; part++) {
        unsigned n = 0;
        int digits = 0;
        while (*s >= '0' && *s <= '9' && digits < 3) {
            n = n * 10 + *s++ - '0';
            digits++;
        }
        if (!digits || n > 255)
            return false;
        if (part < 3 && *s++ != '.')
            return false;
        address = address << 8 | n;
    }
    *out = address;
    return *s == 0;
}
//// driver
static void drive_parse_ipv4(void) {
    uint32_t a = 0;
    each_text (s) {
        show(parse_ipv4(s, &a));
        show(a);
    }
    show(parse_ipv4("1.2.3.256", &a));
    show(parse_ipv4("1.2.3.4x", &a));
}

//// case url_decode
//// function
static int hex_digit(int c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 32;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}
int url_decode(char *s) {
    char *out = s, *start = s;
    while (*s) {
        if (*s == '%') {
            int high = hex_digit(s[1]);
            int low = high < 0 ? -1 : hex_digit(s[2]);
            if (low < 0)
                return -1;
            *out++ = high * 16 + low;
            s += 3;
        } else {
            *out++ = *s == '+' ? ' ' : *s;
            s++;
        }
    }
    *out = 0;
    return out - start;
}
//// driver
static void drive_url_decode(void) {
    each_text (s) {
        show(url_decode(s));
        show_text(s);
    }
    char bad[] = "a%4g";
    show(url_decode(bad));
}

//// case longest_unique_run
//// function
int longest_unique_run(const char *s) {
    short last[256];
    memset(last, -1, sizeof last);
    int best = 0, start = 0;
    for (int i = 0; s[i]; i++) {
        unsigned char c = s[i];
        if (last[c] >= start)
            start = last[c] + 1;
        last[c] = i;
        if (i - start + 1 > best)
            best = i - start + 1;
    }
    return best;
}
//// driver
static void drive_longest_unique_run(void) {
    each_text (s)
        show(longest_unique_run(s));
}
