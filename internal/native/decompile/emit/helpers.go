package emit

import (
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/syntax"
)

// Helper is a small function that spells an operation for which C has no operator.
type Helper struct {
	Name       string
	Definition string
}

// helperText returns the definition of a family of helpers. In it, NAME is the helper's name
// and BITS its width; U and S are the unsigned and signed types of that width, and F the float.
func helperText(family string) string {
	switch family {
	case "rotl":
		return "U NAME(U x, int n) { return x << (n & (BITS - 1)) | x >> (-n & (BITS - 1)); }"
	case "rotr":
		return "U NAME(U x, int n) { return x >> (n & (BITS - 1)) | x << (-n & (BITS - 1)); }"
	case "clz":
		return "int NAME(U x) { return x ? __builtin_clzll(x) - (64 - BITS) : BITS; }"
	case "ctz":
		return "int NAME(U x) { return x ? __builtin_ctzll(x) : BITS; }"
	case "popcount":
		return "int NAME(U x) { return __builtin_popcountll(x); }"
	case "bswap":
		return "U NAME(U x) { return __builtin_bswap64(x) >> (64 - BITS); }"
	case "bitreverse":
		return "U NAME(U x) { U r = 0; for (int i = 0; i < BITS; i++) r = r << 1 | (x >> i & 1); return r; }"
	case "umulh":
		return "U NAME(U x, U y) { return (unsigned __int128)x * y >> BITS; }"
	case "smulh":
		return "S NAME(S x, S y) { return (__int128)x * y >> BITS; }"
	case "udiv_wide":
		return "U NAME(U high, U low, U d) { return ((unsigned __int128)high << BITS | low) / d; }"
	case "urem_wide":
		return "U NAME(U high, U low, U d) { return ((unsigned __int128)high << BITS | low) % d; }"
	case "sdiv_wide":
		return "S NAME(S high, U low, S d) { return (__int128)((unsigned __int128)high << BITS | low) / d; }"
	case "srem_wide":
		return "S NAME(S high, U low, S d) { return (__int128)((unsigned __int128)high << BITS | low) % d; }"
	case "add_overflows":
		return "int NAME(S x, S y) { S r; return __builtin_add_overflow(x, y, &r); }"
	case "sub_overflows":
		return "int NAME(S x, S y) { S r; return __builtin_sub_overflow(x, y, &r); }"
	case "as_float":
		return "F NAME(U bits) { union { U u; F f; } x = {.u = bits}; return x.f; }"
	case "float_bits":
		return "U NAME(F value) { union { U u; F f; } x = {.f = value}; return x.u; }"
	case "fmadd":
		return "F NAME(F x, F y, F z) { return (QUAD)x * y + z; }"
	case "unordered":
		return "int NAME(F x, F y) { return x != x || y != y; }"
	case "fill":
		return "void NAME(void *to, U x, unsigned long n) { for (U *p = to; n > 0; n--) *p++ = x; }"
	case "copy_up":
		return "void NAME(void *to, const void *from, unsigned long n) { U *p = to; for (const U *q = from; n > 0; n--) *p++ = *q++; }"
	}
	return ""
}

// IsHelper reports whether a helper could have that name.
func IsHelper(name string) bool {
	family := strings.TrimRight(name, "0123456789")
	return family != name && helperText(family) != ""
}

// helper returns a call to the helper of a family for values of a size.
func (e *emitter) helper(family string, size uint8, result *ctype.Type, args ...*syntax.Expr) *syntax.Expr {
	bits := strconv.Itoa(8 * int(size))
	name := family + bits
	if !e.helped[name] {
		text := strings.NewReplacer("NAME", name, "QUAD", "_Float128", "BITS", bits, "U", e.Model.Int(int(size), false).Name,
			"S", e.Model.Int(int(size), true).Name, "F", ctype.FloatType(int(size)).Name).Replace(helperText(family))
		e.define(name, "static inline "+text)
	}
	return callTo(name, 0, result, args...)
}

func (u *Unit) define(name, definition string) {
	if !u.helped[name] {
		u.helped[name], u.Helpers = true, append(u.Helpers, Helper{name, definition})
	}
}

func callTo(name string, target uint64, result *ctype.Type, args ...*syntax.Expr) *syntax.Expr {
	callee := &syntax.Expr{Kind: syntax.Function, Text: name, Target: target, Type: result}
	return syntax.New(syntax.Call, "", result, append([]*syntax.Expr{callee}, args...)...)
}

const saveArguments = `#define save_arguments(last, ints, n_ints, floats, n_floats, rest, n_rest) do { \
    va_list list_; \
    va_start(list_, last); \
    for (int i_ = 0; i_ < (n_ints); i_++) ((long *)(ints))[i_] = va_arg(list_, long); \
    for (int i_ = 0; i_ < (n_floats); i_++) ((double *)(floats))[2 * i_] = va_arg(list_, double); \
    for (int i_ = 0; i_ < (n_rest); i_++) \
        if ((n_floats) && !(n_ints)) ((double *)(rest))[i_] = va_arg(list_, double); \
        else ((long *)(rest))[i_] = va_arg(list_, long); \
    va_end(list_); \
} while (0)`

// intrinsicText returns the definition of an intrinsic that has a meaning in portable C, or "".
func intrinsicText(name string) string {
	unit := map[byte]string{'b': "char", 'w': "short", 'd': "int", 'q': "long long"}[name[len(name)-1]]
	stops := "=="
	if strings.HasPrefix(name, "repe_") {
		stops = "!="
	}
	loop := "{ unsigned long i = 0; while (i < n) { i++; if (LEFT " + stops + " ((" + unit + " *)q)[i - 1]) break; } return i; }"
	switch stem := name[:len(name)-1]; {
	case name == "atomic":
		return "#define atomic() __sync_synchronize()"
	case name == frame.SaveArguments:
		return saveArguments
	case stem == "repe_cmps" || stem == "repne_cmps":
		return "static inline unsigned long " + name + "(const void *p, const void *q, unsigned long n) " + strings.Replace(loop, "LEFT", "(("+unit+" *)p)[i - 1]", 1)
	case stem == "repe_scas" || stem == "repne_scas":
		return "static inline unsigned long " + name + "(" + unit + " x, const void *q, unsigned long n) " + strings.Replace(loop, "LEFT", "x", 1)
	case name == "long_double_to_double":
		return "static inline unsigned long long long_double_to_double(unsigned long long m, unsigned short e) { " +
			"union { struct { unsigned long long m; unsigned short e; } p; long double f; } x = {{m, e}}; " +
			"union { double f; unsigned long long u; } y = {x.f}; return y.u; }"
	case name == "double_to_long_double":
		return "static inline void double_to_long_double(unsigned long long bits, void *m, void *e) { " +
			"union { unsigned long long u; double f; } x = {bits}; " +
			"union { long double f; struct { unsigned long long m; unsigned short e; } p; } y = {x.f}; " +
			"if (m) *(unsigned long long *)m = y.p.m; if (e) *(unsigned short *)e = y.p.e; }"
	}
	return ""
}
