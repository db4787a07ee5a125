/* A small licence checker, for the workbench's tests to take apart. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static int attempts;

KEEP unsigned checksum(const char *text, size_t length) {
    unsigned sum = 0x1505;
    for (size_t i = 0; i < length; i++)
        sum = sum * 33 ^ (unsigned char)text[i];
    return sum;
}

KEEP int seats_of(char edition) {
    switch (edition) {
    case 'A': return puts("academic"), 30;
    case 'B': return puts("business"), 10;
    case 'C': return puts("community"), 1;
    case 'D': return puts("developer"), 3;
    case 'E': return puts("enterprise"), 500;
    }
    return 0;
}

KEEP int check_key(const char *key) {
    const char *dash = strrchr(key, '-');
    attempts++;
    if (!dash || strlen(key) < 12) {
        fprintf(stderr, "malformed licence key: %s\n", key);
        return -1;
    }
    if (strncmp(key, "KC1-", 4) != 0) {
        fputs("this key is for another product\n", stderr);
        return -2;
    }
    if (checksum(key, dash - key) != strtoul(dash + 1, NULL, 16)) {
        fprintf(stderr, "wrong key, attempt %d\n", attempts);
        return -3;
    }
    return seats_of(key[4]);
}

int main(int argc, char **argv) {
    const char *key = argc > 1 ? argv[1] : getenv("KEYCHECK_KEY");
    if (!key) {
        fputs("usage: keycheck KEY\n", stderr);
        return 2;
    }
    int seats = check_key(key);
    if (seats > 0)
        printf("licensed for %d seats\n", seats);
    return seats <= 0;
}
