// Package le reads little-endian numbers from bytes that may be cut short. What lies past the end reads as 0.
package le

import "encoding/binary"

// U16 reads two bytes.
func U16(b []byte, at int) int {
	if at+2 > len(b) {
		return 0
	}
	return int(binary.LittleEndian.Uint16(b[at:]))
}

// U32 reads four bytes.
func U32(b []byte, at int) uint32 {
	if at+4 > len(b) {
		return 0
	}
	return binary.LittleEndian.Uint32(b[at:])
}
