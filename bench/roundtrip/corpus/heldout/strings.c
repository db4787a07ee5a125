//// case count_words
//// function
int count_words(const char *s) {
    int words = 0;
    bool inside = false;
    for (; *s; s++) {
        if (*s == ' ' || *s == '\t' || *s == '\n')
            inside = false;
        else if (!inside) {
            inside = true;
            words++;
        }
    }
    return words;
}
//// driver
static void drive_count_words(void) {
    each_text (s)
        show(count_words(s));
}

//// case rot13
//// function
void rot13(char *s) {
    for (; *s; s++) {
        if (*s >= 'a' && *s <= 'z')
            *s = 'a' + (*s - 'a' + 13) % 26;
        else if (*s >= 'A' && *s <= 'Z')
            *s = 'A' + (*s - 'A' + 13) % 26;
    }
}
//// driver
static void drive_rot13(void) {
    each_text (s) {
        rot13(s);
        show_text(s);
    }
}

//// case compare_nocase
//// function
int compare_nocase(const char *a, const char *b) {
    for (;; a++, b++) {
        int d = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (d != 0 || !*a)
            return d;
    }
}
//// driver
static void drive_compare_nocase(void) {
    each_text (s) {
        show(compare_nocase(s, "HELLO, world"));
        show(compare_nocase("RaceCar", s));
    }
}

//// case brackets_balance
//// function
bool brackets_balance(const char *s) {
    char stack[64];
    int top = 0;
    for (; *s; s++) {
        switch (*s) {
        case '(':
            stack[top++] = ')';
            break;
        case '[':
            stack[top++] = ']';
            break;
        case '{':
            stack[top++] = '}';
            break;
        case ')':
        case ']':
        case '}':
            if (top == 0 || stack[--top] != *s)
                return false;
        }
        if (top == 64)
            return false;
    }
    return top == 0;
}
//// driver
static void drive_brackets_balance(void) {
    each_text (s)
        show(brackets_balance(s));
    show(brackets_balance("(]"));
    show(brackets_balance("(("));
    show(brackets_balance("}"));
}

//// case file_extension
//// function
const char *file_extension(const char *path) {
    const char *slash = strrchr(path, '/');
    const char *dot = strrchr(slash ? slash : path, '.');
    return dot && dot[1] ? dot + 1 : "none";
}
//// driver
static void drive_file_extension(void) {
    each_text (s)
        show_text(file_extension(s));
    show_text(file_extension("a.b/c"));
    show_text(file_extension("a."));
}

//// case escape_json
//// function
void escape_json(const char *s, char *out) {
    for (; *s; s++) {
        unsigned char c = *s;
        if (c == '"' || c == '\\') {
            *out++ = '\\';
            *out++ = c;
        } else if (c == '\n') {
            *out++ = '\\';
            *out++ = 'n';
        } else if (c < 32)
            out += sprintf(out, "\\u%04x", c);
        else
            *out++ = c;
    }
    *out = 0;
}
//// driver
static void drive_escape_json(void) {
    char b[512];
    each_text (s) {
        escape_json(s, b);
        show_text(b);
    }
}

//// case title_case
//// function
void title_case(char *s) {
    int start = 1;
    for (; *s; s++) {
        unsigned char c = *s;
        *s = start ? toupper(c) : tolower(c);
        start = !isalpha(c);
    }
}
//// driver
static void drive_title_case(void) {
    each_text (s) {
        title_case(s);
        show_text(s);
    }
}

//// case compare_versions
//// function
int compare_versions(const char *a, const char *b) {
    while (*a || *b) {
        char *end;
        long x = strtol(a, &end, 10);
        a = *end ? end + 1 : end;
        long y = strtol(b, &end, 10);
        b = *end ? end + 1 : end;
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}
//// driver
static void drive_compare_versions(void) {
    each_text (s) {
        show(compare_versions(s, "192.168.0.17"));
        show(compare_versions("192.9", s));
    }
}
