package swift

import (
	"slices"
	"strconv"
	"strings"
)

func (d *demangler) declare(text string) { d.push(node{kind: entity, text: text}) }

// entityOperator runs c, if it is an operator that makes a declaration or a part of one.
func (d *demangler) entityOperator(c byte) bool {
	switch c {
	case 'F':
		d.drop(signature)
		d.named(d.popLabels(d.popFunction()))
	case 'v':
		d.popLabels(d.pop(typeName))
		d.named(d.accessor())
	case 'i':
		d.drop(requirement) // a private one's discriminator
		labels := d.popLabels(d.pop(typeName))
		d.declare(d.popContext().text + ".subscript" + labels + d.accessor())
	case 'f':
		d.unnamed()
	case 'Z':
		d.declare("static " + d.pop(entity).text)
	case 'E':
		d.drop(signature)
		d.pop(identifier) // the module that extends it
		d.push(node{kind: extension, text: d.pop(typeName).text})
	case 'L':
		d.local()
	case 'o':
		d.operatorName()
	case 'R':
		d.requirement()
	case 'r', 'l':
		d.signature(c == 'r')
	case 'N':
		d.declare("type metadata for " + d.pop(typeName).text)
	case 'M', 'T', 'W', 'w':
		d.derived(string([]byte{c, d.next()}))
	default:
		return false
	}
	return true
}

func (d *demangler) named(suffix string) {
	name := d.pop(identifier).text
	d.declare(qualified(d.popContext().text, name) + suffix)
}

// popLabels returns the labels of a function of type t, as in "(to:_:)".
func (d *demangler) popLabels(t node) string {
	labels := slices.Repeat([]string{"_:"}, t.count)
	if !d.drop(emptyList) && t.function {
		for i := range slices.Backward(labels) {
			if label := d.pop(identifier, firstMarker); label.kind == identifier {
				labels[i] = label.text + ":"
			}
		}
	}
	return "(" + strings.Join(labels, "") + ")"
}

func (d *demangler) accessor() string {
	names := [...]string{"", ".getter", ".setter", ".modify", ".read", ".willSet", ".didSet", ".unsafeMutableAddressor"}
	c := d.next()
	i := strings.IndexByte("pgsMrwWa", c)
	d.require(i >= 0 && (c != 'a' || d.take('u')))
	return names[max(i, 0)]
}

// unnamed makes the functions that source gives no name.
func (d *demangler) unnamed() {
	switch c := d.next(); c {
	case 'C', 'c':
		d.drop(requirement)
		labels := d.popLabels(d.pop(typeName))
		if owner := d.popContext(); owner.class && c == 'C' {
			d.declare(owner.text + ".__allocating_init" + labels)
		} else {
			d.declare(owner.text + ".init" + labels)
		}
	case 'D', 'd', 'E':
		d.declare(d.popContext().text + [...]string{".__deallocating_deinit", ".deinit", ".__ivar_destroyer"}[strings.IndexByte("DdE", c)])
	case 'U', 'u':
		closure := "closure #" + strconv.Itoa(d.index()+1)
		if d.pop(typeName); c == 'u' {
			closure = "implicit " + closure
		}
		d.declare(closure + " in " + d.popContext().text)
	case 'A':
		d.declare("default argument " + strconv.Itoa(d.index()) + " of " + d.popContext().text)
	case 'i':
		d.declare("initial value of " + d.popContext().text)
	default:
		d.failed = true
	}
}

func (d *demangler) local() {
	switch {
	case d.take('L'): // a private name: the file's discriminator is left out
		d.pop(identifier)
	case d.take('l'):
		d.push(node{kind: requirement, text: d.pop(identifier).text})
	default:
		number := strconv.Itoa(d.index() + 1)
		d.push(node{kind: identifier, text: d.pop(identifier).text + " #" + number})
	}
}

func (d *demangler) operatorName() {
	const characters = "& @/= >    <*!|+?%-~   ^ ." // by letter
	name := []byte(d.pop(identifier).text)
	for i, c := range name {
		if d.require(isLower(c)) {
			name[i] = characters[c-'a']
		}
	}
	d.require(strings.IndexByte("ipP", d.next()) >= 0)
	d.push(node{kind: identifier, text: string(name)})
}

// requirement reads a constraint of a generic signature, only to get past it.
func (d *demangler) requirement() {
	c := d.peek()
	if strings.IndexByte("cCbBtTsSmMlpPQ", c) >= 0 {
		d.at++
	}
	switch c {
	case 'c', 't', 'm', 'p', 'C', 'T', 'M', 'P':
		d.substitutions = append(d.substitutions, d.member(d.parameter(), isUpper(c)))
	case 'B', 'S', 'Q':
		d.pop(typeName)
	default:
		d.parameter()
	}
	switch c | 0x20 {
	case 'c', 'b', 't', 's':
		d.pop(typeName)
	case 'm', 'l':
		d.require(strings.IndexByte("URNCDT", d.next()) >= 0)
	default:
		d.popProtocol()
	}
	d.push(node{kind: requirement})
}

func (d *demangler) signature(hasCounts bool) {
	for hasCounts && !d.failed && !d.take('l') {
		if !d.take('z') {
			d.index()
		}
	}
	for d.drop(requirement) {
		continue
	}
	d.push(node{kind: signature})
}

// derived names what the compiler makes for a type or a declaration.
func (d *demangler) derived(code string) {
	if code == "WO" || code[0] == 'w' {
		code += string(rune(d.next()))
	}
	const ofOne = "Ma=type metadata accessor for |Mn=type descriptor for |Mf=full type metadata for |Mr=type metadata completion for |" +
		"Mi=type metadata instantiation for |MD=demangling cache for |ML=lazy metadata cache for |Mm=metaclass for |WV=value witness table for |" +
		"To=@objc |TA=partial apply of |Tm=merged |Tj=dispatch thunk of |Tq=method descriptor for |Tu=async function pointer to |" +
		"WOy=outlined copy of |WOe=outlined consume of |WOr=outlined retain of |WOs=outlined release of |WOb=outlined init with take of |" +
		"WOc=outlined init with copy of |WOd=outlined assign with take of |WOf=outlined assign with copy of |WOh=outlined destroy of |" +
		"wxx=destroy for |wcp=initializeWithCopy for |wca=assignWithCopy for |wtk=initializeWithTake for |wta=assignWithTake for |" +
		"wCP=initializeBufferWithCopyOfBuffer for |wet=getEnumTagSinglePayload for |wst=storeEnumTagSinglePayload for |wug=getEnumTag for |" +
		"wup=destructiveProjectEnumData for |wui=destructiveInjectEnumTag for "
	switch code {
	case "TW":
		witnessed := d.pop(entity).text
		d.declare("witness of " + witnessed + " for " + d.popConformance())
	case "Mc":
		d.declare("conformance descriptor for " + d.popConformance())
	case "Wl":
		conformance := d.popConformance()
		d.pop(typeName)
		d.declare("witness table accessor for " + conformance)
	case "Mp":
		d.declare("protocol descriptor for " + d.popProtocol())
	default:
		_, rest, known := strings.Cut("|"+ofOne, "|"+code+"=")
		prefix, _, _ := strings.Cut(rest, "|")
		d.require(known)
		d.drop(signature)
		d.declare(prefix + d.pop(typeName, entity).text)
	}
}

func (d *demangler) popConformance() string {
	d.drop(signature)
	d.pop(identifier) // the module that declares it
	protocol := d.popProtocol()
	return d.pop(typeName).text + ": " + protocol
}
