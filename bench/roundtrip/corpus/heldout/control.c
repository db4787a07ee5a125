//// case weekday_name
//// function
const char *weekday_name(unsigned day) {
    switch (day) {
    case 0:
        return "Sunday";
    case 1:
        return "Monday";
    case 2:
        return "Tuesday";
    case 3:
        return "Wednesday";
    case 4:
        return "Thursday";
    case 5:
        return "Friday";
    case 6:
        return "Saturday";
    }
    return NULL;
}
//// driver
static void drive_weekday_name(void) {
    for (int d = -1; d < 9; d++)
        show_text(weekday_name(d));
}

//// case apply_operator
//// function
int apply_operator(char op, int a, int b) {
    switch (op) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return b ? a / b : 0;
    case '%':
        return b ? a % b : 0;
    case '&':
        return a & b;
    case '<':
        return a < b;
    case '=':
        return a == b;
    default:
        return -1;
    }
}
//// driver
static void drive_apply_operator(void) {
    for (const char *o = "+-*/%&<=?,"; *o; o++)
        each_small (x) {
            show(apply_operator(*o, x, 7));
            show(apply_operator(*o, 100, x));
        }
}

//// case run_bytecode
//// function
unsigned run_bytecode(const uint8_t *code, int n) {
    unsigned stack[96] = {1, 2};
    int top = 1;
    for (int pc = 0; pc < n; pc++) {
        switch (code[pc] & 7) {
        case 0:
        case 1:
            stack[++top] = code[pc] >> 3;
            break;
        case 2:
            if (top > 0) {
                top--;
                stack[top] += stack[top + 1];
            }
            break;
        case 3:
            if (top > 0) {
                top--;
                stack[top] *= stack[top + 1];
            }
            break;
        case 4:
            stack[top + 1] = stack[top];
            top++;
            break;
        case 5:
            stack[top] = ~stack[top];
            break;
        case 6:
            if (stack[top] & 1)
                pc++;
            break;
        case 7:
            if (code[pc] == 255)
                return 0;
            stack[top] ^= stack[0];
        }
    }
    return stack[top] + top;
}
//// driver
static void drive_run_bytecode(void) {
    each_bytes (p, n)
        for (int i = 0; i < 4; i++)
            show(run_bytecode(p + i, n));
}

//// case strip_comments
//// function
void strip_comments(const char *in, char *out) {
    enum { CODE, SLASH, COMMENT, STAR } state = CODE;
    for (; *in; in++) {
        switch (state) {
        case CODE:
            if (*in == '/')
                state = SLASH;
            else
                *out++ = *in;
            break;
        case SLASH:
            if (*in == '*')
                state = COMMENT;
            else {
                *out++ = '/';
                *out++ = *in;
                state = CODE;
            }
            break;
        case COMMENT:
            if (*in == '*')
                state = STAR;
            break;
        case STAR:
            state = *in == '/' ? CODE : *in == '*' ? STAR : COMMENT;
            break;
        }
    }
    *out = 0;
}
//// driver
static void drive_strip_comments(void) {
    char b[256];
    each_text (s) {
        strip_comments(s, b);
        show_text(b);
    }
    strip_comments("a/* b *c**/d/e", b);
    show_text(b);
}

//// case letter_grade
//// function
char letter_grade(int score) {
    if (score < 0 || score > 100)
        return '?';
    if (score >= 90)
        return 'A';
    else if (score >= 80)
        return 'B';
    else if (score >= 65)
        return 'C';
    return 'F';
}
//// driver
static void drive_letter_grade(void) {
    for (int s = -5; s < 110; s += 5)
        show(letter_grade(s));
}

//// case fizz_buzz
//// function
void fizz_buzz(int n) {
    for (int i = 1; i <= n; i++) {
        if (i % 15 == 0)
            puts("FizzBuzz");
        else if (i % 3 == 0)
            puts("Fizz");
        else if (i % 5 == 0)
            puts("Buzz");
        else
            printf("%d\n", i);
    }
}
//// driver
static void drive_fizz_buzz(void) {
    fizz_buzz(0);
    fizz_buzz(31);
}

//// case parse_options
//// function
int parse_options(int argc, char **argv, int *level) {
    int flags = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--"))
            break;
        if (!strcmp(argv[i], "-v"))
            flags |= 1;
        else if (!strncmp(argv[i], "--level=", 8))
            *level = atoi(argv[i] + 8);
        else if (argv[i][0] == '-')
            return -i;
        else
            flags += 16;
    }
    return flags;
}
//// driver
static void drive_parse_options(void) {
    char *v[] = {"p", "file", "-v", "--level=12", "--", "-x", "-v"};
    int l = 0;
    for (int i = 0; i < 7; i++) {
        show(parse_options(7 - i, v + i, &l));
        show(parse_options(i, v, &l));
        show(l);
    }
}
