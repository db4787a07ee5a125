/* Calls of each shape that the tracer must read. The first argument picks a scene. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int check(const char *key, int salt) { return (int)strlen(key) - salt; }
void greet(char *out, const char *name) { sprintf(out, "hello %s", name); }
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
double scale(double x, int by, float plus) { return x * by + plus; }
long eight(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + g * h; }
int twice(int n) { return 2 * n; }
void crash(int *where) { *where = 1; }

static void *work(void *first)
{
    for (int i = 0; i < 10; i++)
        twice((int)(long)first + i);
    return NULL;
}

int main(int argc, char **argv)
{
    char text[64] = "";
    pthread_t threads[3];
    if (!strcmp(argv[1], "loop"))
        for (int i = 0;; i++)
            twice(i);
    if (!strcmp(argv[1], "hang"))
        for (twice(1);;)
            pause();
    if (!strcmp(argv[1], "crash"))
        crash(NULL);
    if (!strcmp(argv[1], "threads")) {
        for (long i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, work, (void *)(i * 100));
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        return 0;
    }
    check(argv[argc - 1], 100);
    greet(text, getenv("WHO"));
    factorial(3);
    scale(1.5, 3, 0.25f);
    eight(1, 2, 3, 4, 5, 6, 7, 8);
    printf("%s, %c\n", text, getchar());
    return 7;
}
