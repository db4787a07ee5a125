// Functions whose decompilation the tests read. There are no headers, so that every target builds it.
#define KEEP __attribute__((noinline))
int printf(const char *, ...);
int puts(const char *);
__SIZE_TYPE__ strlen(const char *);

struct node { struct node *next; int key; char *name; };
struct wide { long long words[8]; };

KEEP int total(const int *a, int n) {
    int sum = 0;
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
    for (int i = 0; i < n; i++)
        sum += a[i];
    return sum;
}

KEEP int digits(int x) { return x / 10 + x % 7; }

KEEP unsigned rotate(unsigned x) { return x << 5 | x >> 27; }

KEEP char *find(struct node *list, int key) {
    for (struct node *item = list; item; item = item->next)
        if (item->key == key)
            return item->name;
    return 0;
}

KEEP int report(struct node *list, int key) {
    char *name = find(list, key);
    if (!name)
        return -1;
    printf("%s has %d\n", name, key + 1);
    return strlen(name);
}

KEEP int dispatch(int op, int x) {
    switch (op) {
    case 3: puts("three"); break;
    case 4: x *= 5; break;
    case 5: puts("five"); return 0;
    case 6: x ^= 77; break;
    case 7: x = digits(x); break;
    case 9: x -= 9; break;
    }
    return x + 1;
}

KEEP void clear(struct wide *w) { __builtin_memset(w, 0, sizeof *w); }

int main(int argc, char **argv) {
    clear((void *)argv);
    return total(&argc, argc) + rotate(argc) + report((void *)argv, argc) + dispatch(argc, argc);
}
