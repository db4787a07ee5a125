package main

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// symbolFunctions reads a program's functions with Go's own parsers, which share nothing with the engine's.
func symbolFunctions(path string) (starts, error) {
	truth := starts{}
	add := func(addr uint64, name string) {
		// Go marks the ends of its code with symbols that are not functions.
		marker := strings.HasSuffix(name, "runtime.text") || strings.HasSuffix(name, "runtime.etext") || strings.Contains(name, "go:textfips")
		if !strings.HasSuffix(name, ".cold") && !marker {
			truth[addr] = name
		}
	}
	if f, err := elf.Open(path); err == nil {
		defer f.Close()
		symbols, err := f.Symbols()
		for _, s := range symbols {
			if kind := elf.ST_TYPE(s.Info); (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Section != elf.SHN_UNDEF {
				add(s.Value, s.Name)
			}
		}
		return truth, err
	}
	if f, err := macho.Open(path); err == nil {
		defer f.Close()
		text := f.Section("__text")
		for _, s := range f.Symtab.Syms {
			const stab = 0xe0
			if s.Type&stab == 0 && s.Value-text.Addr < text.Size && !strings.HasPrefix(s.Name, "ltmp") {
				add(s.Value, s.Name)
			}
		}
		return truth, nil
	}
	f, err := pe.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const function, external = 0x20, 2
	for _, s := range f.Symbols {
		// Import thunks and assembly routines have no type; neither have the linker's own marks.
		untyped := s.StorageClass == external && !strings.HasSuffix(s.Name, "_LIST__") && !strings.HasSuffix(s.Name, "etext")
		if s.SectionNumber == 1 && (s.Type == function || untyped) && s.Value < f.Sections[0].VirtualSize {
			add(imageBase(f)+uint64(f.Sections[0].VirtualAddress+s.Value), s.Name)
		}
	}
	return truth, nil
}

func imageBase(f *pe.File) uint64 {
	if h, ok := f.OptionalHeader.(*pe.OptionalHeader64); ok {
		return h.ImageBase
	}
	return uint64(f.OptionalHeader.(*pe.OptionalHeader32).ImageBase)
}

// pdbFunctions reads the procedures, thunks and public functions from the PDB beside a PE file.
func pdbFunctions(path string) (starts, error) {
	f, err := pe.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; `make deps` installs it", err)
	}
	defer f.Close()
	text, err := output("llvm-pdbutil", "dump", "-symbols", "-publics", strings.TrimSuffix(path, filepath.Ext(path))+".pdb")
	if err != nil {
		return nil, err
	}
	record := regexp.MustCompile(`S_(?:[GL]PROC32(?:_ID)?|THUNK32|PUB32) \[size = \d+\] (.*)\n(.*?(?:\n +kind.*?)?)addr = (\d+):(\d+)`)
	truth := starts{}
	for _, m := range record.FindAllStringSubmatch(string(text), -1) {
		section, _ := strconv.Atoi(m[3])
		offset, _ := strconv.ParseUint(m[4], 10, 32)
		isData := strings.Contains(m[2], "flags") && !strings.Contains(m[2], "function")
		if section >= 1 && section <= len(f.Sections) && f.Sections[section-1].Characteristics&pe.IMAGE_SCN_CNT_CODE != 0 && !isData {
			truth[imageBase(f)+uint64(f.Sections[section-1].VirtualAddress)+offset] = m[1]
		}
	}
	return truth, nil
}
