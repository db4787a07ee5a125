//// case days_in_month
//// function
int days_in_month(int month, bool leap) {
    switch (month) {
    case 2:
        return leap ? 29 : 28;
    case 4:
    case 6:
    case 9:
    case 11:
        return 30;
    case 1:
    case 3:
    case 5:
    case 7:
    case 8:
    case 10:
    case 12:
        return 31;
    }
    return -1;
}
//// driver
static void drive_days_in_month(void) {
    for (int m = -1; m < 15; m++) {
        show(days_in_month(m, 0));
        show(days_in_month(m, 1));
    }
}

//// case status_text
//// function
const char *status_text(int code) {
    switch (code) {
    case 200:
        return "OK";
    case 201:
        return "Created";
    case 301:
        return "Moved";
    case 400:
        return "Bad Request";
    case 401:
        return "Unauthorized";
    case 403:
        return "Forbidden";
    case 404:
        return "Not Found";
    case 405:
        return "Not Allowed";
    case 500:
        return "Server Error";
    default:
        return "Unknown";
    }
}
//// driver
static void drive_status_text(void) {
    for (int c = 199; c < 600; c += 100)
        for (int k = 0; k < 8; k++)
            show_text(status_text(c + k));
}

//// case hash_tail
//// function
uint32_t hash_tail(const uint8_t *p, int n) {
    uint32_t h = n;
    switch (n & 7) {
    case 7:
        h += p[6] << 4;
    case 6:
        h ^= p[5] << 9;
    case 5:
        h += p[4] * 31;
    case 4:
        h ^= p[3] << 20;
    case 3:
        h += p[2] << 16;
    case 2:
        h ^= p[1] << 8;
    case 1:
        h += p[0];
        h *= 0x5bd1e995;
    }
    return h;
}
//// driver
static void drive_hash_tail(void) {
    each_bytes (p, n)
        for (int i = 0; i < 8; i++)
            show(hash_tail(p, n + i));
}

//// case triangle_kind
//// function
int triangle_kind(int a, int b, int c) {
    if (a <= 0 || b <= 0 || c <= 0 || a + b <= c || a + c <= b || b + c <= a)
        return 0;
    if (a == b && b == c)
        return 3;
    return a == b || b == c || a == c ? 2 : 1;
}
//// driver
static void drive_triangle_kind(void) {
    each_small (a)
        each_small (b)
            show(triangle_kind(a, b, 7));
}

//// case is_separator
//// function
bool is_separator(int c) {
    return c == ' ' || c == '\t' || c == '\n' || c == ',' || c == ';' || c == ':' || c == 0 || c == '|';
}
//// driver
static void drive_is_separator(void) {
    for (int c = -2; c < 130; c++)
        show(is_separator(c));
}

//// case join_checked
//// function
int join_checked(const char *a, const char *b, char *out, size_t size) {
    int status = -1;
    char *first = strdup(a);
    if (!first)
        goto done;
    char *second = strdup(b);
    if (!second)
        goto free_first;
    if (!*first) {
        status = -2;
        goto free_second;
    }
    if (strlen(first) + strlen(second) + 2 > size) {
        status = -3;
        goto free_second;
    }
    first[0] = '#';
    status = sprintf(out, "%s/%s", first, second);
free_second:
    free(second);
free_first:
    free(first);
done:
    return status;
}
//// driver
static void drive_join_checked(void) {
    char b[24] = "";
    each_text (s) {
        show(join_checked(s, "tail", b, sizeof b));
        show_text(b);
    }
}

//// case first_clean_row
//// function
int first_clean_row(const int *m, int rows, int columns) {
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < columns; c++)
            if (m[r * columns + c] < -40)
                goto next;
        return r;
    next:;
    }
    return -1;
}
//// driver
static void drive_first_clean_row(void) {
    each_array (a, n)
        for (int c = 1; c < 8; c++)
            show(first_clean_row(a, n / c, c));
}
