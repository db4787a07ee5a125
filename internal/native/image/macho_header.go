package image

import "fmt"

// MachOHeader is what only Mach-O's header and load commands say.
type MachOHeader struct {
	FileType     string
	UUID         string
	Flags        []string
	Commands     []LoadCommand
	Dependencies []Dependency
	Builds       []Build
	Encrypted    bool
	Slice        []byte // the thin file
	SliceOffset  uint64
	Signed       bool // it has the load command, even if the signature is cut off
	Signature    []byte
}

// LoadCommand is one of the header's commands. Its offset is in the whole file.
type LoadCommand struct {
	Kind         string
	Offset, Size uint64
}

// Dependency is a library that the file loads.
type Dependency struct{ Path, Kind, Current, Compatibility string }

// Build is a platform that the file was built for.
type Build struct {
	Platform, MinimumOS, SDK string
	Tools                    []Toolchain
}

func nameIn(names []string, index uint64) string {
	if index < uint64(len(names)) && names[index] != "" {
		return names[index]
	}
	return fmt.Sprintf("%#x", index)
}

func packedVersion(v uint64) string { return fmt.Sprintf("%d.%d.%d", v>>16, v>>8&0xff, v&0xff) }

// MachO returns the header of the selected slice, or nil for another format.
func (img *Image) MachO() *MachOHeader {
	m, ok := img.reader.(*machoFile)
	if !ok {
		return nil
	}
	v := m.file
	h := &MachOHeader{Encrypted: m.encrypted(), UUID: m.uuid(), Slice: v.b, SliceOffset: m.start, Signed: m.commands[lcCodeSignature].len() > 0, Signature: m.blob(lcCodeSignature, 8).b}
	h.FileType = nameIn([]string{1: "OBJECT", "EXECUTE", "FVMLIB", "CORE", "PRELOAD", "DYLIB", "DYLINKER", "BUNDLE", "DYLIB_STUB", "DSYM", "KEXT_BUNDLE", "FILESET"}, v.u32(12))
	for bit, name := range [...]string{
		"NOUNDEFS", "INCRLINK", "DYLDLINK", "BINDATLOAD", "PREBOUND", "SPLIT_SEGS", "LAZY_INIT", "TWOLEVEL", "FORCE_FLAT", "NOMULTIDEFS",
		"NOFIXPREBINDING", "PREBINDABLE", "ALLMODSBOUND", "SUBSECTIONS_VIA_SYMBOLS", "CANONICAL", "WEAK_DEFINES", "BINDS_TO_WEAK",
		"ALLOW_STACK_EXECUTION", "ROOT_SAFE", "SETUID_SAFE", "NO_REEXPORTED_DYLIBS", "PIE", "DEAD_STRIPPABLE_DYLIB", "HAS_TLV_DESCRIPTORS",
		"NO_HEAP_EXECUTION", "APP_EXTENSION_SAFE", "NLIST_OUTOFSYNC_WITH_DYLDINFO", "SIM_SUPPORT", "0x10000000", "0x20000000", "0x40000000", "DYLIB_IN_CACHE",
	} {
		if v.u32(24)>>bit&1 != 0 {
			h.Flags = append(h.Flags, name)
		}
	}
	offset := 24 + v.wordSize()
	for rest := v.sub(offset, v.u32(20)); uint64(len(h.Commands)) < v.u32(16) && rest.u32(4) >= 8 && rest.has(0, rest.u32(4)); {
		size := rest.u32(4)
		h.add(rest.sub(0, size), m.start+offset)
		rest, offset = rest.from(size), offset+size
	}
	return h
}

func (h *MachOHeader) add(c view, offset uint64) {
	const requiredByDyld, lcMinMacOS, lcMinTVOS, lcMinWatchOS = 1 << 31, 0x24, 0x2f, 0x30
	kind := c.u32(0) &^ requiredByDyld
	name := "LC_" + nameIn([]string{
		1: "SEGMENT", "SYMTAB", "SYMSEG", "THREAD", "UNIXTHREAD", "LOADFVMLIB", "IDFVMLIB", "IDENT", "FVMFILE", "PREPAGE", "DYSYMTAB", "LOAD_DYLIB",
		"ID_DYLIB", "LOAD_DYLINKER", "ID_DYLINKER", "PREBOUND_DYLIB", "ROUTINES", "SUB_FRAMEWORK", "SUB_UMBRELLA", "SUB_CLIENT", "SUB_LIBRARY",
		"TWOLEVEL_HINTS", "PREBIND_CKSUM", "LOAD_WEAK_DYLIB", "SEGMENT_64", "ROUTINES_64", "UUID", "RPATH", "CODE_SIGNATURE", "SEGMENT_SPLIT_INFO",
		"REEXPORT_DYLIB", "LAZY_LOAD_DYLIB", "ENCRYPTION_INFO", "DYLD_INFO", "LOAD_UPWARD_DYLIB", "VERSION_MIN_MACOSX", "VERSION_MIN_IPHONEOS",
		"FUNCTION_STARTS", "DYLD_ENVIRONMENT", "MAIN", "DATA_IN_CODE", "SOURCE_VERSION", "DYLIB_CODE_SIGN_DRS", "ENCRYPTION_INFO_64", "LINKER_OPTION",
		"LINKER_OPTIMIZATION_HINT", "VERSION_MIN_TVOS", "VERSION_MIN_WATCHOS", "NOTE", "BUILD_VERSION", "DYLD_EXPORTS_TRIE", "DYLD_CHAINED_FIXUPS",
		"FILESET_ENTRY", "ATOM_INFO",
	}, kind)
	if c.u32(0) == lcDyldInfo|requiredByDyld {
		name += "_ONLY"
	}
	h.Commands = append(h.Commands, LoadCommand{name, offset, c.len()})
	switch kind {
	case lcLoadDylib, lcLoadWeakDylib, lcReexportDylib, lcLazyLoadDylib, lcUpwardDylib:
		h.Dependencies = append(h.Dependencies, Dependency{c.str(c.u32(8)), name, packedVersion(c.u32(16)), packedVersion(c.u32(20))})
	case lcMinMacOS, lcMinIOS, lcMinTVOS, lcMinWatchOS:
		platform := [...]string{lcMinMacOS: "macos", lcMinIOS: "ios", lcMinTVOS: "tvos", lcMinWatchOS: "watchos"}[kind]
		h.Builds = append(h.Builds, Build{Platform: platform, MinimumOS: packedVersion(c.u32(8)), SDK: packedVersion(c.u32(12))})
	case lcBuildVersion:
		b := Build{MinimumOS: packedVersion(c.u32(12)), SDK: packedVersion(c.u32(16))}
		b.Platform = nameIn([]string{
			1: "macos", "ios", "tvos", "watchos", "bridgeos", "maccatalyst", "ios-simulator", "tvos-simulator", "watchos-simulator", "driverkit", "visionos", "visionos-simulator",
		}, c.u32(8))
		for tools := c.sub(24, 8*c.u32(20)); tools.has(0, 8); tools = tools.from(8) {
			b.Tools = append(b.Tools, Toolchain{Name: nameIn([]string{1: "clang", "swift", "ld", "lld"}, tools.u32(0)), Version: packedVersion(tools.u32(4))})
		}
		h.Builds = append(h.Builds, b)
	}
}
