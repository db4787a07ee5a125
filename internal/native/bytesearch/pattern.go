// Package bytesearch finds patterns of bytes with wildcards.
package bytesearch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxLength is the most bytes in a pattern.
const MaxLength = 1024

// Pattern matches bytes whose masked bits equal its values.
type Pattern struct {
	values, masks []byte
	// The longest run without wildcards is found with bytes.Index, and the rest checked.
	anchor   []byte
	anchorAt int
}

// Parse reads pairs of hexadecimal digits, in which ? is any digit. A ? alone
// is any byte. Spaces, commas, 0x and \x between bytes are ignored.
func Parse(text string) (*Pattern, error) {
	p := new(Pattern)
	separator := func(r rune) bool { return unicode.IsSpace(r) || r == ',' }
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(text), `\x`, " "), separator) {
		digits := strings.TrimPrefix(word, "0x")
		if digits == "?" {
			digits = "??"
		}
		if digits == "" || len(digits)%2 != 0 || strings.Trim(digits, "0123456789abcdef?") != "" {
			return nil, fmt.Errorf("%.40q is not a run of hexadecimal bytes", word)
		}
		for pair := range slices.Chunk([]byte(digits), 2) {
			highValue, highMask := nibble(pair[0])
			lowValue, lowMask := nibble(pair[1])
			p.values, p.masks = append(p.values, highValue<<4|lowValue), append(p.masks, highMask<<4|lowMask)
		}
	}
	switch {
	case p.Len() > MaxLength:
		return nil, fmt.Errorf("the pattern has %d bytes", p.Len())
	case !slices.ContainsFunc(p.masks, func(mask byte) bool { return mask != 0 }):
		return nil, errors.New("the pattern has no fixed digit, so it would match everywhere")
	}
	start := 0
	for i, mask := range p.masks {
		if mask != 0xff {
			start = i + 1
		} else if i+1-start > len(p.anchor) {
			p.anchor, p.anchorAt = p.values[start:i+1], start
		}
	}
	return p, nil
}

func nibble(digit byte) (value, mask byte) {
	v, err := strconv.ParseUint(string(digit), 16, 4)
	if err != nil {
		return 0, 0
	}
	return byte(v), 0xf
}

// Len returns the number of bytes that a match has.
func (p *Pattern) Len() int { return len(p.values) }

// Find counts the matches in data, and returns the offsets of up to keep of them after the first skip.
func (p *Pattern) Find(ctx context.Context, data []byte, skip, keep int) (offsets []int, total int, err error) {
	last := len(data) - p.Len()
	for at, tries := 0, 0; at <= last; at, tries = at+1, tries+1 {
		if tries%(1<<14) == 0 && ctx.Err() != nil {
			return nil, 0, ctx.Err()
		}
		next := bytes.Index(data[at+p.anchorAt:], p.anchor)
		if at += next; next < 0 || at > last {
			break
		}
		if p.matches(data[at:]) {
			if total >= skip && len(offsets) < keep {
				offsets = append(offsets, at)
			}
			total++
		}
	}
	return offsets, total, nil
}

func (p *Pattern) matches(data []byte) bool {
	for i, mask := range p.masks {
		if data[i]&mask != p.values[i] {
			return false
		}
	}
	return true
}
