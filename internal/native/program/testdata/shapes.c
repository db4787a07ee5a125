// Shapes of code whose analysis the tests know the answer to. It declares what
// it calls, so that it builds for every target.
int puts(const char *);
int printf(const char *, ...);
void abort(void) __attribute__((noreturn));
void exit(int) __attribute__((noreturn));

#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

volatile int sink;

// Each case calls the function that is named after its value.
#define ARM(n) KEEP int arm##n(int x) { sink = n; return x * (n + 3); }
ARM(0) ARM(1) ARM(2) ARM(3) ARM(4) ARM(5) ARM(6) ARM(7)
ARM(100) ARM(101) ARM(102) ARM(104) ARM(105) ARM(106) ARM(107)
KEEP int otherwise(int x) { sink = -1; return x; }
#define CASE(n) case n: x = arm##n(x); sink = x + n; break;

KEEP int from_zero(int k, int x) {
	switch (k) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) default: x = otherwise(x); }
	return x + 1;
}

KEEP int with_bias(int k, int x) {
	switch (k) { CASE(100) CASE(101) CASE(102) CASE(104) CASE(105) CASE(106) CASE(107) default: x = otherwise(x); }
	return x + 2;
}

KEEP int in_loop(const unsigned char *p, int x) {
	for (; *p != 0xff; p++)
		switch (*p) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) default: x = otherwise(x); }
	return x + 3;
}

KEEP int masked(unsigned k, int x) {
	switch (k & 7) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) }
	return x + 4;
}

KEEP int unchecked(long k, int x) {
	switch (k) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) default: __builtin_unreachable(); }
	switch (sink) { CASE(100) CASE(101) CASE(102) CASE(104) CASE(105) CASE(106) CASE(107) default: x = otherwise(x); }
	return x + 5;
}

KEEP void die(const char *why) { puts(why); exit(2); }
KEEP void die_twice(int n) { if (n) die("first reason"); else die("second reason"); }
KEEP int pong(int n);
KEEP int ping(int n) { sink = n; return n ? pong(n - 1) + 1 : 0; }
KEEP int pong(int n) { sink = n; return ping(n) * 3; }

KEEP int forwards(int x) { sink = x; return arm3(x + 9); }

KEEP __attribute__((cold)) void complain(int x) { printf("rarely %d\n", x); }
KEEP int has_cold_part(int x) {
	x = arm1(x);
	if (x == 77) { complain(x); complain(arm2(x)); sink = 5; }
	return arm4(x) + 1;
}

KEEP int only_pointed_at(int x) { sink = 99; return x ^ 0x55; }
int (*volatile hook)(int) = only_pointed_at;

static const unsigned short wide_text[] = u"Grüße, wide world";
KEEP const void *wide(void) { return wide_text; }
KEEP const char *suffix(int skip) { static const char whole[] = "head and a tail"; return sink == skip ? whole + 9 : 0; }

int main(int argc, char **argv) {
	puts("héllo from main");
	if (argc > 9) die_twice(argc);
	if (argc > 8) abort();
	return from_zero(argc, 1) + hook(argc) + ping(argc) + has_cold_part(argc) + (argv[0] == 0);
}
