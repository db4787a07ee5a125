package swift

import (
	"encoding/binary"
	"strings"
	"testing"
)

// countedMemory is a file whose one record of a type is at address 4.
type countedMemory struct {
	data  []byte
	reads int
}

func (m *countedMemory) Bytes(addr uint64) []byte {
	m.reads++
	return m.data[min(addr, uint64(len(m.data))):]
}

func (m *countedMemory) Follow(uint64) (uint64, string) { return 0, "" }

func (m *countedMemory) SectionBytes(name string) (uint64, []byte) {
	if name != "__swift5_types" {
		return 0, nil
	}
	return 4, m.data[4:8]
}

// offsetTo appends the offset from the end of the file to target.
func (m *countedMemory) offsetTo(target int) {
	m.data = binary.LittleEndian.AppendUint32(m.data, uint32(target-len(m.data)))
}

// extension appends the descriptor of an extension of the type whose mangled name is at name.
func (m *countedMemory) extension(name int) (addr int) {
	m.data = append(m.data, make([]byte, -len(m.data)&3)...)
	addr, m.data = len(m.data), append(m.data, kindExtension, 0, 0, 0, 0, 0, 0, 0)
	m.offsetTo(name)
	return addr
}

// name appends a mangled name that refers to count descriptors.
func (m *countedMemory) name(count int, descriptor func() int) (addr int) {
	targets := make([]int, count)
	for i := range targets {
		targets[i] = descriptor()
	}
	addr = len(m.data)
	for _, target := range targets {
		m.data = append(m.data, 1)
		m.offsetTo(target)
	}
	m.data = append(m.data, 0)
	return addr
}

func TestOneNameCannotOutspendTheFile(t *testing.T) {
	const fan = 100
	m := &countedMemory{data: append(make([]byte, 8), "Si\x00"...)}
	leaf := m.extension(8)
	shared := m.name(2*fan, func() int { return leaf })
	root := m.extension(m.name(fan, func() int {
		return m.extension(m.name(fan, func() int { return m.extension(shared) }))
	}))
	binary.LittleEndian.PutUint32(m.data[4:], uint32(root-4))
	problems := strings.Join(Read(m, len(m.data)).Problems, "\n")
	if m.reads > 2*len(m.data) || !strings.Contains(problems, "more than the file has room for") {
		t.Errorf("%d reads of %d bytes; %s", m.reads, len(m.data), problems)
	}
}
