package swift

import (
	"slices"
	"strconv"
	"strings"
)

func plainType(text string) node { return node{kind: typeName, text: text} }

func nominal(name string) node {
	return node{kind: typeName, text: name, enclosures: strings.Split(name, ".")}
}

// wrap pushes the type on the stack with text around it.
func (d *demangler) wrap(before, after string) {
	d.push(plainType(before + d.pop(typeName).text + after))
}

// typeOperator runs c, if it is an operator that makes a type or a part of one.
func (d *demangler) typeOperator(c byte) bool {
	switch c {
	case 'A':
		d.substitute()
	case 'S':
		d.standard()
	case 's':
		d.push(node{kind: identifier, text: "Swift"})
	case 'C', 'V', 'O', 'P', 'a':
		name := d.pop(identifier).text
		n := nominal(qualified(d.popContext().text, name))
		n.class = c == 'C'
		d.remember(n)
	case 'G':
		d.boundGeneric()
	case 'y':
		d.push(node{kind: emptyList})
	case '_':
		d.push(node{kind: firstMarker})
	case 'd':
		d.push(node{kind: variadic})
	case 'K':
		d.push(node{kind: effect, text: " throws"})
	case 'Y':
		i := strings.IndexByte("ab", d.next())
		d.require(i >= 0)
		d.push(node{kind: effect, text: [...]string{" async", ""}[max(i, 0)]})
	case 't':
		d.tuple()
	case 'c':
		d.push(d.popFunction())
	case 'p':
		d.push(plainType(d.popProtocols("")))
	case 'm':
		d.wrap("", ".Type")
	case 'z':
		d.wrap("inout ", "")
	case 'n', 'h': // ownership
		d.wrap("", "")
	case 'x':
		d.push(plainType(parameterName(0, 0)))
	case 'q':
		d.push(plainType(d.parameter()))
	case 'u':
		d.pop(signature)
	case 'Q':
		d.associated()
	case 'X':
		d.special()
	case 'B':
		d.builtin()
	default:
		return false
	}
	return true
}

func (d *demangler) standard() {
	switch {
	case d.take('o'), d.take('C'):
		d.push(node{kind: identifier, text: "__C"})
		return
	case d.take('g'):
		wrapped := d.pop(typeName)
		if wrapped.function || strings.Contains(wrapped.text, " & ") {
			wrapped.text = "(" + wrapped.text + ")"
		}
		d.remember(plainType(wrapped.text + "?"))
		return
	}
	count := d.natural()
	names := " AAutoreleasingUnsafeMutablePointer aArray bBool DDictionary dDouble fFloat hSet IDefaultIndices iInt JCharacter NClosedRange nRange" +
		" OObjectIdentifier PUnsafePointer pUnsafeMutablePointer RUnsafeBufferPointer rUnsafeMutableBufferPointer SString sSubstring uUInt" +
		" VUnsafeRawPointer vUnsafeMutableRawPointer WUnsafeRawBufferPointer wUnsafeMutableRawBufferPointer qOptional BBinaryFloatingPoint" +
		" EEncodable eDecodable FFloatingPoint GRandomNumberGenerator HHashable jNumeric KBidirectionalCollection kRandomAccessCollection" +
		" LComparable lCollection MMutableCollection mRangeReplaceableCollection QEquatable TSequence tIteratorProtocol UUnsignedInteger" +
		" XRangeExpression xStrideable YRawRepresentable yStringProtocol ZSignedInteger zBinaryInteger"
	if d.take('c') {
		names = " AActor CCheckedContinuation cUnsafeContinuation ECancellationError eUnownedSerialExecutor FExecutor fSerialExecutor GTaskGroup" +
			" gThrowingTaskGroup IAsyncIteratorProtocol iAsyncSequence JUnownedJob MMainActor PTaskPriority SAsyncStream sAsyncThrowingStream TTask tUnsafeCurrentTask"
	}
	_, rest, ok := strings.Cut(names, " "+string(rune(d.next())))
	name, _, _ := strings.Cut(rest, " ")
	d.require(ok)
	d.repeat(nominal(name), count)
}

func (d *demangler) builtin() {
	names := [...]string{"BridgeObject", "NativeObject", "UnknownObject", "RawPointer", "Word", "DefaultActorStorage", "Int", "FPIEEE"}
	i := strings.IndexByte("boOpwDif", d.next())
	if !d.require(i >= 0) {
		return
	}
	name := names[i]
	if i >= len(names)-2 {
		name += strconv.Itoa(d.index() - 1)
	}
	d.push(plainType("Builtin." + name))
}

// boundGeneric gives a nominal type, and each of those around it, its arguments.
func (d *demangler) boundGeneric() {
	var lists []string // the innermost first
	var innermost []string
	for more := true; more && !d.failed; more = !d.drop(emptyList) && d.pop(firstMarker).kind != 0 {
		var arguments []string
		for n, ok := d.popIf(typeName); ok; n, ok = d.popIf(typeName) {
			arguments = append(arguments, n.text)
		}
		if slices.Reverse(arguments); lists == nil {
			innermost = arguments
		}
		lists = append(lists, strings.Join(arguments, ", "))
	}
	base := d.pop(typeName)
	parts := slices.Clone(base.enclosures)
	for i, list := range lists {
		if list != "" && d.require(i < len(parts)) {
			parts[len(parts)-1-i] += "<" + list + ">"
		}
	}
	text := strings.Join(parts, ".")
	if base.text == "Array" && len(innermost) == 1 || base.text == "Dictionary" && len(innermost) == 2 {
		text = "[" + strings.Join(innermost, ": ") + "]"
	}
	d.remember(plainType(text))
}

// popList takes the elements of a list, whose first is followed by a marker.
func (d *demangler) popList(element func() string) (list []string) {
	for last := d.drop(emptyList); !last && !d.failed; {
		last = d.drop(firstMarker)
		list = append(list, element())
	}
	slices.Reverse(list)
	return list
}

func (d *demangler) tuple() {
	elements := d.popList(func() (text string) {
		if d.drop(variadic) {
			text = "..."
		}
		if label, ok := d.popIf(identifier); ok {
			return label.text + ": " + d.pop(typeName).text + text
		}
		return d.pop(typeName).text + text
	})
	d.push(node{kind: typeName, text: "(" + strings.Join(elements, ", ") + ")", tuple: true, count: len(elements)})
}

func (d *demangler) popFunction() node {
	var effects string
	for n, ok := d.popIf(effect); ok; n, ok = d.popIf(effect) {
		effects = n.text + effects
	}
	part := func() node {
		if d.drop(emptyList) {
			return node{text: "()", tuple: true}
		}
		return d.pop(typeName)
	}
	parameters, result := part(), part()
	if !parameters.tuple {
		parameters.text, parameters.count = "("+parameters.text+")", 1
	}
	return node{kind: typeName, text: parameters.text + effects + " -> " + result.text, function: true, count: parameters.count}
}

func (d *demangler) popProtocol() string {
	n := d.pop(typeName, identifier)
	if n.kind == identifier {
		return qualified(d.popContext().text, n.text)
	}
	return n.text
}

// popProtocols returns the composition of a list of protocols with bound, a class or "".
func (d *demangler) popProtocols(bound string) string {
	all := d.popList(d.popProtocol)
	if bound != "" {
		all = slices.Insert(all, 0, bound)
	}
	if len(all) == 0 {
		return "Any"
	}
	return strings.Join(all, " & ")
}

func (d *demangler) special() {
	switch d.next() {
	case 'E', 'B', 'C', 'K', 'A', 'f': // conventions of a function
		d.push(d.popFunction())
	case 'w':
		d.wrap("weak ", "")
	case 'o':
		d.wrap("unowned ", "")
	case 'u':
		d.wrap("unowned(unsafe) ", "")
	case 'p':
		d.wrap("", ".Type")
	case 'D':
		d.pop(typeName)
		d.push(plainType("Self"))
	case 'l':
		d.push(plainType(d.popProtocols("AnyObject")))
	case 'c':
		d.push(plainType(d.popProtocols(d.pop(typeName).text)))
	default:
		d.failed = true
	}
}

// parameterName gives generic parameters the names that Swift's own tools do: A, B, and a level down A1.
func parameterName(depth, index int) string {
	name := string(rune('A' + index%26))
	if depth > 0 {
		name += strconv.Itoa(depth)
	}
	return name
}

func (d *demangler) parameter() string {
	switch {
	case d.take('d'):
		return parameterName(d.index()+1, d.index())
	case d.take('z'):
		return parameterName(0, 0)
	}
	return parameterName(0, d.index()+1)
}

func (d *demangler) popAssociatedName() string {
	d.drop(typeName) // its protocol
	return d.pop(identifier).text
}

// member makes the associated type, or the path of them, on the stack a member of base.
func (d *demangler) member(base string, path bool) node {
	if path {
		return plainType(base + "." + strings.Join(d.popList(d.popAssociatedName), "."))
	}
	return plainType(base + "." + d.popAssociatedName())
}

func (d *demangler) associated() {
	switch c := d.next(); c {
	case 'z', 'Z':
		d.remember(d.member(parameterName(0, 0), c == 'Z'))
	case 'y', 'Y':
		d.remember(d.member(d.parameter(), c == 'Y'))
	case 'r':
		d.push(plainType("some"))
	default:
		d.failed = true
	}
}
