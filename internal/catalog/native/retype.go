package native

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rea/internal/catalog/define"
	"rea/internal/native/ctype"
	"rea/internal/native/decompile"
	"rea/internal/store"
	"rea/internal/tool"
)

// AnnotateArguments are the arguments of annotate_native_function.
type AnnotateArguments struct {
	ProcedureArguments
	Name         *string        `json:"name,omitzero" doc:"A new name for the function."`
	Comment      *string        `json:"comment,omitzero" max:"65536" doc:"A comment on the function. An empty one removes it."`
	Declarations string         `json:"declarations,omitzero" max:"1048576" example:"struct node { int key; struct node *next; };" doc:"Structures, unions, enums and typedefs in C, for the whole binary. One declared again is replaced."`
	Prototype    *string        `json:"prototype,omitzero" max:"65536" example:"int find(struct node *list, int key)" doc:"The prototype in C; it also names a function that has no name yet. An empty one removes it."`
	Variables    []VariableEdit `json:"variables,omitzero" doc:"Parameters and locals to rename or retype."`
}

// VariableEdit changes one variable. An empty text restores the decompiler's choice.
type VariableEdit struct {
	Name    string  `json:"name" min:"1" doc:"What the pseudocode calls it now."`
	NewName *string `json:"new_name,omitzero"`
	Type    *string `json:"type,omitzero" example:"const char *"`
}

// Annotated is a function after its annotation.
type Annotated struct {
	Procedure Named `json:"procedure"`
	Prototype
	Pseudocode string `json:"pseudocode"`
}

func annotateNativeFunction() *define.Tool {
	spec := annotating("annotate_native_function",
		"Rename and retype a function's variables, set its prototype, and declare structures, in C. All is stored, or nothing; the function and its callers are then decompiled with it.", true)
	spec.Needs = tool.NeedsCode
	return define.Evidence(spec, onBinary(func(b *binary, in AnnotateArguments) (*Annotated, error) {
		if err := b.onlyBuiltin("annotating types"); err != nil {
			return nil, err
		}
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		before, err := b.translate(fn.Entry)
		if err != nil {
			return nil, err
		}
		edits, err := b.functionEdits(before, in)
		if err != nil {
			return nil, err
		}
		// Decompiling with the edits, before they are stored, shows whether they can be applied.
		b.notes = b.notes.With(edits)
		after, err := b.translate(fn.Entry)
		if err == nil {
			err = applied(in, before, after)
		}
		if err != nil {
			return nil, err
		}
		b.call.Limits(after.Limitations...)
		_, err = b.annotate(edits...)
		return &Annotated{b.named(fn.Entry), prototypeOf(after), b.firstLines(after.Text, "read_function_pseudocode", tool.Size(prototypeOf(after)))}, err
	}))
}

// declared returns the analyst's types so far.
func (b *binary) declared() *ctype.Scope {
	scope := ctype.NewScope(decompile.Library(b.Image))
	for _, text := range b.notes.ForDecompiler().Declarations {
		_ = scope.Declare(text) // the decompiler reports one that no longer parses
	}
	return scope
}

func (b *binary) functionEdits(code *decompile.Result, in AnnotateArguments) (edits []store.Edit, err error) {
	const inC = "Write it in C, without preprocessor lines; declare a structure in declarations before using it."
	if in.Declarations = strings.TrimSpace(in.Declarations); in.Declarations != "" {
		if err := b.declared().Declare(in.Declarations); err != nil {
			return nil, tool.BadArgument("declarations", inC, "declarations: %v", err)
		}
		edits = b.declare(in.Declarations)
	}
	if in.Prototype != nil {
		text := strings.TrimSpace(*in.Prototype)
		edits = append(edits, edit(store.Prototype, code.Entry, text))
		scope := b.declared()
		_ = scope.Declare(in.Declarations) // checked above
		// A prototype that does not parse here may use types from the file's DWARF; the decompiler judges it.
		if name, _, _ := scope.ParsePrototype(text); in.Name == nil && name != "" && !strings.HasPrefix(name, "sub_") && strings.HasPrefix(b.procedureName(code.Entry), "sub_") {
			in.Name = &name
		}
	}
	if in.Name != nil {
		renames, err := b.renames("name", map[uint64]string{code.Entry: *in.Name})
		if err != nil {
			return nil, err
		}
		edits = append(edits, renames...)
	}
	if in.Comment != nil {
		edits = append(edits, edit(store.Comment, code.Entry, *in.Comment))
	}
	variables, err := variableEdits(code, in.Variables)
	if edits = append(edits, variables...); err == nil && len(edits) == 0 {
		err = tool.BadArgument("procedure", "Give name, comment, declarations, prototype or variables.", "there is nothing to change")
	}
	return edits, err
}

// declare stores text after all earlier declarations, unless it is the latest already.
func (b *binary) declare(text string) []store.Edit {
	place := store.Place{Kind: store.Declaration, Key: fmt.Sprintf("%016x", time.Now().UnixNano())}
	if earlier := b.notes.Places(store.Declaration); len(earlier) > 0 && b.notes.Values[earlier[len(earlier)-1]] == text {
		place = earlier[len(earlier)-1]
	}
	return []store.Edit{{Place: place, Value: text}}
}

func variableEdits(code *decompile.Result, changes []VariableEdit) (edits []store.Edit, err error) {
	variables := slices.Concat(code.Params, code.Locals)
	names := tool.Each(variables, func(v decompile.Variable) string { return v.Name })
	for _, change := range changes {
		i := slices.Index(names, change.Name)
		if i < 0 {
			return nil, tool.BadArgument("variables", "Its variables are: "+tool.Shorten(strings.Join(names, ", "), 2000)+".", "%s has no variable called %.80q", code.Name, change.Name)
		}
		if name := change.NewName; name != nil && *name != "" && ctype.Identifier(*name) != *name {
			return nil, tool.BadArgument("variables", "Use letters, digits and _, and no keyword.", "%.80q is not a name in C", *name)
		}
		for kind, value := range map[store.Kind]*string{store.VariableName: change.NewName, store.VariableType: change.Type} {
			if value != nil {
				e := edit(kind, code.Entry, strings.TrimSpace(*value))
				e.Key = variables[i].DefaultName
				edits = append(edits, e)
			}
		}
	}
	return edits, nil
}

// applied refuses edits that the decompiler had to pass over.
func applied(in AnnotateArguments, before, after *decompile.Result) error {
	for _, limitation := range after.Limitations {
		if what, why, ignored := strings.Cut(limitation, " is ignored: "); ignored && !slices.Contains(before.Limitations, limitation) {
			return tool.Errorf(tool.InvalidRequest, "Correct it and call again; nothing was stored. Declare a structure in declarations before using it.", "%s cannot be used: %s", what, why)
		}
	}
	variables := slices.Concat(after.Params, after.Locals)
	for _, change := range in.Variables {
		if name := change.NewName; name != nil && *name != "" && !slices.ContainsFunc(variables, func(v decompile.Variable) bool { return v.Name == *name }) {
			return tool.BadArgument("variables", "Choose another name, or change the prototype first and rename in a second call; nothing was stored.",
				"%s cannot be called %s: the name is taken, or the other changes remove the variable", change.Name, *name)
		}
	}
	return nil
}
