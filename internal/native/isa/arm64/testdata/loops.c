/* Ordinary loops that compilers vectorise at -O3, over every element type. */
typedef signed char s8;
typedef unsigned char u8;
typedef short s16;
typedef unsigned short u16;
typedef int s32;
typedef unsigned u32;
typedef long long s64;
typedef unsigned long long u64;

#define EACH for (int i = 0; i < n; i++)
#define MAP(T, name, step) \
	void name##_##T(T *restrict d, const T *a, const T *b, T k, int n) { EACH { step; } }
#define FOLD(T, R, name, step) \
	R name##_##T(const T *a, const T *b, int n) { R r = 1; EACH { step; } return r; }
#define CONVERT(T, U) \
	void T##_to_##U(U *restrict d, const T *a, int n) { EACH d[i] = (U)a[i]; }

#define NUMBER(T) \
	MAP(T, axpy, d[i] += a[i] * k - b[i]) \
	MAP(T, clamp, d[i] = a[i] < 3 ? 3 : a[i] > 100 ? 100 : a[i]) \
	MAP(T, choose, d[i] = a[i] >= b[i] ? k : -b[i]) \
	MAP(T, distance, d[i] = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i]) \
	MAP(T, average, d[i] = (a[i] + b[i] + 1) / 2) \
	MAP(T, seventh, d[i] = a[i] / 7) \
	MAP(T, reverse, d[i] = a[n - i]) \
	MAP(T, zip, d[2 * i] = a[i]; d[2 * i + 1] = b[i]) \
	MAP(T, grey, d[i] = a[3 * i] + a[3 * i + 1] * 2 + a[3 * i + 2]) \
	MAP(T, turn, d[4 * i] = a[4 * i + 2]; d[4 * i + 1] = a[4 * i]; d[4 * i + 2] = k; d[4 * i + 3] = a[4 * i + 1]) \
	MAP(T, ramp, d[i] = i) \
	FOLD(T, T, sum, r += a[i]) \
	FOLD(T, T, product, r *= a[i]) \
	FOLD(T, T, largest, r = a[i] > r ? a[i] : r) \
	FOLD(T, s64, wide, r += a[i]) \
	FOLD(T, s32, dot, r += a[i] * b[i]) \
	FOLD(T, s32, equal, r += a[i] == b[i]) \
	CONVERT(T, u8) CONVERT(T, s16) CONVERT(T, u32) CONVERT(T, s64) CONVERT(T, float) CONVERT(T, double)

#define INTEGER(T) \
	NUMBER(T) \
	MAP(T, shifts, d[i] = a[i] << (b[i] & 7) ^ a[i] >> (k & 7) ^ b[i] >> 3) \
	MAP(T, high, d[i] = (a[i] * b[i] + 64) >> 7) \
	MAP(T, saturate, T s = a[i] + b[i]; d[i] = s < a[i] ? -1 : s) \
	MAP(T, count, d[i] = __builtin_popcount(a[i]) + __builtin_clz(b[i] | 1) + __builtin_bswap32(a[i])) \
	FOLD(T, T, parity, r ^= a[i] & ~b[i]) \
	FOLD(T, s32, sad, r += __builtin_abs(a[i] - b[i]))

#define REAL(T) \
	NUMBER(T) \
	MAP(T, rounding, d[i] = __builtin_floor(a[i]) + __builtin_round(b[i]) + __builtin_lrint(k)) \
	MAP(T, norm, d[i] = __builtin_fmax(__builtin_sqrt(a[i]), __builtin_fabs(b[i])) / __builtin_copysign(k, a[i]))

INTEGER(s8) INTEGER(u8) INTEGER(s16) INTEGER(u16) INTEGER(s32) INTEGER(u32) INTEGER(s64) INTEGER(u64)
REAL(float) REAL(double)
