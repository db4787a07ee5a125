package dotnet

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	md "rea/internal/dotnet/metadata"
	"rea/internal/native/image"
)

// Manifest is what an assembly says of itself.
type Manifest struct {
	Identity        *Identity   `json:"identity" doc:"Null for a module that is not an assembly."`
	Module          string      `json:"module"`
	MVID            string      `json:"mvid"`
	RuntimeVersion  string      `json:"runtime_version"`
	TargetFramework *string     `json:"target_framework" doc:"Null when no attribute states it; core_library is then the best clue."`
	CoreLibrary     string      `json:"core_library,omitzero"`
	Platform        string      `json:"platform"`
	Signed          bool        `json:"strong_name_signed" doc:"The flag; the signature is not verified."`
	ReadyToRun      string      `json:"ready_to_run_version,omitzero"`
	EntryPoint      *Named      `json:"entry_point"`
	Initializer     *Named      `json:"module_initializer,omitzero" doc:"It runs before anything else."`
	DebugFile       string      `json:"debug_file,omitzero"`
	Counts          Counts      `json:"counts"`
	Attributes      []string    `json:"attributes"`
	References      []Identity  `json:"references"`
	NativeLibraries []string    `json:"native_libraries"`
	Resources       []Resource  `json:"resources"`
	Namespaces      []Namespace `json:"namespaces" doc:"The largest first."`
	Obfuscation     []string    `json:"obfuscation_signs"`
}

// Identity is the name of an assembly.
type Identity struct {
	Name           string `json:"name"`
	Version        string `json:"version"`
	Culture        string `json:"culture,omitzero"`
	PublicKeyToken string `json:"public_key_token,omitzero"`
}

// Named is a member with its token.
type Named struct {
	Token Token  `json:"token"`
	Name  string `json:"name"`
}

// Counts are the rows of some tables. Types includes <Module>.
type Counts struct {
	Types      int `json:"types"`
	Methods    int `json:"methods"`
	Fields     int `json:"fields"`
	Properties int `json:"properties"`
	Events     int `json:"events"`
	PInvokes   int `json:"pinvokes"`
	Forwarded  int `json:"exported_types,omitzero" doc:"Types that it forwards to, or keeps in, another file."`
}

// Resource is a file that an assembly carries or names.
type Resource struct {
	Name    string `json:"name"`
	Public  bool   `json:"public"`
	Outside string `json:"stored_in,omitzero" doc:"The other file or assembly that holds it."`
	Offset  uint64 `json:"file_offset,omitzero" doc:"Within the assembly."`
	Size    int    `json:"size"`
	SHA256  string `json:"sha256,omitzero"`
	Content string `json:"content,omitzero"`
}

// Namespace counts the types in one, nested ones aside.
type Namespace struct {
	Name  string `json:"name"`
	Types int    `json:"types"`
}

// The columns of Assembly and AssemblyRef, counted from the first of the version.
const (
	assemblyFlags md.Column = 4 + iota
	assemblyKey
	assemblyName
	assemblyCulture
)

// Named labels a member, and returns nil for 0.
func (a *Assembly) Named(t Token) *Named {
	if t == 0 {
		return nil
	}
	return &Named{t, a.Label(t)}
}

// Manifest reads the assembly's account of itself.
func (a *Assembly) Manifest() *Manifest {
	self, module, count := md.Assembly.Token(1), md.Module.Token(1), a.meta.Count
	m := &Manifest{
		Module: a.text(module, md.ModuleName), MVID: a.meta.GUID(module, md.ModuleID), RuntimeVersion: a.meta.Version,
		Platform: a.platform(), Signed: a.header.flags&flagSigned != 0, DebugFile: a.img.Facts().DebugFile,
		Counts:     Counts{count(md.TypeDef), count(md.MethodDef), count(md.Field), count(md.Property), count(md.Event), count(md.ImplMap), count(md.ExportedType)},
		Attributes: append(a.attributes(self), a.attributes(module)...), Resources: a.resources(), Namespaces: a.namespaces(), Obfuscation: a.obfuscation(),
	}
	if a.meta.Has(self) {
		m.Identity = new(a.identity(self, md.AssemblyVersion))
	}
	if name := a.attributeText(self, "System.Runtime.Versioning.TargetFrameworkAttribute"); name != "" {
		m.TargetFramework = &name
	}
	if r := (md.Reader{Rest: at(a.img, a.header.compiled.rva)}); string(r.Bytes(4)) == "RTR\x00" {
		m.ReadyToRun = fmt.Sprintf("%d.%d", r.Uint(2), r.Uint(2))
	}
	if entry := Token(a.header.entry); a.header.flags&flagNativeEntry == 0 && entry.Table() == md.MethodDef {
		m.EntryPoint = a.Named(entry)
	}
	for _, t := range a.children[md.TypeDef.Token(1)] {
		if t.Table() == md.MethodDef && a.name(t) == ".cctor" {
			m.Initializer = a.Named(t)
		}
	}
	for t := range a.meta.Rows(md.AssemblyRef) {
		reference := a.identity(t, md.AssemblyRefVersion)
		m.References = append(m.References, reference)
		if slices.Contains([]string{"mscorlib", "netstandard", "System.Runtime", "System.Private.CoreLib"}, reference.Name) {
			m.CoreLibrary = cmp.Or(m.CoreLibrary, reference.Name+" "+reference.Version)
		}
	}
	libraries := map[string]bool{}
	for row := range a.meta.Rows(md.ImplMap) {
		libraries[a.library(row)] = true
	}
	delete(libraries, "")
	m.NativeLibraries = slices.Sorted(maps.Keys(libraries))
	return m
}

func (a *Assembly) identity(t Token, first md.Column) Identity {
	const wholeKey = 1
	part := func(c md.Column) uint32 { return a.meta.Number(t, first+c) }
	key := a.meta.Blob(t, first+assemblyKey).Rest
	if len(key) > 0 && (t.Table() == md.Assembly || part(assemblyFlags)&wholeKey != 0) && a.spend(len(key)) {
		sum := sha1.Sum(key) // the token is defined as the end of this, reversed
		slices.Reverse(sum[:])
		key = sum[:]
	}
	return Identity{
		Name: a.text(t, first+assemblyName), Version: fmt.Sprintf("%d.%d.%d.%d", part(0), part(1), part(2), part(3)),
		Culture: a.text(t, first+assemblyCulture), PublicKeyToken: hex.EncodeToString(key[:min(len(key), 8)]),
	}
}

// platform words the processor that the assembly asks for. ReadyToRun mixes the operating system into the number.
func (a *Assembly) platform() string {
	flags := a.header.flags
	switch {
	case a.header.machine != 0x14c || flags&flagILOnly == 0:
	case flags&flag32Required == 0:
		return "any"
	case flags&flag32Preferred != 0:
		return "any, 32-bit preferred"
	}
	for mask, system := range map[uint16]string{0: "", 0x7b79: " linux", 0x4644: " macos", 0xadc4: " freebsd"} {
		if name, ok := map[uint16]string{0x14c: image.X86, 0x8664: image.X8664, 0xaa64: image.ARM64, 0x1c4: "arm"}[a.header.machine^mask]; ok {
			return name + system
		}
	}
	return a.img.Machine
}

func (a *Assembly) resources() (all []Resource) {
	for t := range a.meta.Rows(md.ManifestResource) {
		resource := Resource{Name: a.text(t, md.ResourceName), Public: a.meta.Number(t, md.ResourceFlags)&7 == 1}
		switch holder := a.meta.Ref(t, md.ResourceImplementation); {
		case holder.Table() == md.AssemblyRef:
			resource.Outside = a.text(holder, md.AssemblyRefVersion+assemblyName)
		case holder != 0:
			resource.Outside = a.name(holder)
		default:
			a.readResource(t, &resource)
		}
		all = append(all, resource)
	}
	return all
}

func (a *Assembly) readResource(t Token, resource *Resource) {
	r, offset := md.Reader{Rest: at(a.img, a.header.resources.rva)}, uint64(a.meta.Number(t, md.ResourceOffset))
	r.Bytes(offset)
	data := r.Bytes(r.Uint(4))
	if r.Failed || !a.spend(len(data)) {
		a.note("resources whose content is not in the file", t)
		resource.Content = "unreadable"
		return
	}
	sum := sha256.Sum256(data)
	resource.Size, resource.SHA256 = len(data), hex.EncodeToString(sum[:])
	resource.Offset, _ = a.img.Offset(a.img.Base + uint64(a.header.resources.rva) + offset + 4)
	switch head := data[:min(len(data), image.HeadSize)]; {
	case len(data) == 0:
	case strings.HasPrefix(string(head), "\xce\xca\xef\xbe"):
		resource.Content = "a .resources table"
	case image.Identify(head).Format == "unknown" && image.Entropy(head) > 7.5:
		resource.Content = "compressed or encrypted data"
	default:
		resource.Content = image.Identify(head).Description
	}
}

func (a *Assembly) namespaces() (all []Namespace) {
	counts := map[string]int{}
	for t := range a.meta.Rows(md.TypeDef) {
		if a.owner(t) == 0 && t.Row() > 1 {
			counts[a.text(t, md.TypeNamespace)]++
		}
	}
	for name, types := range counts {
		all = append(all, Namespace{name, types})
	}
	slices.SortFunc(all, func(x, y Namespace) int { return cmp.Or(y.Types-x.Types, strings.Compare(x.Name, y.Name)) })
	return all
}

// obfuscation lists what suggests that a tool rewrote the module. It reads every method's header, so that Problems covers them.
func (a *Assembly) obfuscation() []string {
	signs := slices.Clone(a.meta.Oddities)
	var total, hidden, short int
	for _, table := range [...]md.Table{md.TypeDef, md.MethodDef} {
		for t := range a.meta.Rows(table) {
			switch name := a.name(t); {
			case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
				hidden++
			case utf8.RuneCountInString(name) <= 2 || strings.HasPrefix(name, "#="):
				short++
			}
			if total++; table == md.MethodDef {
				_, _ = a.body(t)
			}
		}
	}
	if hidden > 0 {
		signs = append(signs, fmt.Sprintf("%d of %d names of types and methods have characters that cannot be printed", hidden, total))
	}
	if short >= 10 && 4*short > total {
		signs = append(signs, fmt.Sprintf("%d of %d names of types and methods are meaningless", short, total))
	}
	marks := strings.Fields("ConfusedBy Dotfuscator SmartAssembly BabelObfuscator SuppressIldasm ObfuscatedBy")
	for _, row := range slices.Concat(a.attributeRows(md.Assembly.Token(1)), a.attributeRows(md.Module.Token(1))) {
		if name := a.attributeType(row); slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) }) {
			signs = append(signs, "it has the attribute "+name)
		}
	}
	return signs
}
