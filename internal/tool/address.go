package tool

import (
	"fmt"
	"strconv"
	"strings"
)

// Address is an address in a result. It is written in hexadecimal, as text,
// because JSON numbers hold only 53 bits.
type Address uint64

func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	v, ok := ParseAddress(string(text))
	if !ok {
		return fmt.Errorf("%q is not an address such as 0x401000", text)
	}
	*a = Address(v)
	return nil
}

// ParseAddress reads hexadecimal digits that follow 0x. The prefix is
// required, because "add" and "1000" could each mean two things.
func ParseAddress(text string) (uint64, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	v, err := strconv.ParseUint(digits, 16, 64)
	return v, ok && err == nil
}
