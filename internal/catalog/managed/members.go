package managed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/dotnet/metadata"
	"rea/internal/tool"
)

// Selection says which members are wanted.
type Selection struct {
	Pattern string `json:"pattern,omitzero" doc:"Part of a name, such as Json, Parse or Parser::Read. A matching type brings its members."`
	Uses    string `json:"uses,omitzero" doc:"Keep the methods whose IL uses a matching string literal, method, field or type, and matching string constants."`
	Kind    string `json:"kind,omitzero" enum:"type,method,field,property,event" doc:"Keep only this kind."`
	Matching
}

// MembersArguments are the arguments of inspect_managed_members.
type MembersArguments struct {
	FileArguments
	Selection
	Method string `json:"method,omitzero" doc:"A method's token, or its name, as in Type::Name or Type.Name(int32). Gives its IL, callers and callees; offset and limit then page each of those."`
	tool.Paging
	define.Detail
}

// Members is a page of types and members.
type Members struct {
	tool.Page[dotnet.Member]
	Method *Method `json:"method,omitzero" doc:"When method is given, or pattern leaves one method and nothing else."`
}

// Method is the body of a method, and its place among the others.
type Method struct {
	dotnet.Named
	MaxStack     int                    `json:"max_stack"`
	Locals       []string               `json:"locals"`
	Handlers     []string               `json:"exception_handlers"`
	IL           tool.Page[string]      `json:"il"`
	StateMachine *dotnet.Named          `json:"state_machine,omitzero" doc:"Where the work of an async method or iterator is."`
	Callers      tool.Page[dotnet.Call] `json:"callers" doc:"Within this assembly."`
	Callees      tool.Page[dotnet.Call] `json:"callees"`
}

func inspectMembers() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: InspectMembers, Core: true,
		Description: "List or search the types and members of a .NET assembly, with signatures and attributes. uses finds code by a string or API that it uses; method gives one method's IL, callers and callees.",
	}, func(ctx context.Context, call *define.Call, in MembersArguments) (*Members, error) {
		f, err := readAssembly(ctx, call, in.FileArguments)
		if err != nil {
			return nil, err
		}
		call.About(f.target)
		a, paging := f.Assembly, call.Paging(in.Paging)
		tokens, uses, err := in.choose(ctx, a)
		if err != nil {
			return nil, err
		}
		out, clip, listing := &Members{}, clipper{call, paging.Limit == nil}, paging
		if len(tokens) == 1 && tokens[0].Table() == metadata.MethodDef && (in.Method != "" || in.Pattern != "") {
			if out.Method, err = describeMethod(ctx, call, a, tokens[0], paging); err != nil {
				return nil, err
			}
			listing = tool.Paging{}
		}
		out.Page = tool.Paginate(listing, len(tokens), func(i int) dotnet.Member {
			if ctx.Err() != nil {
				return dotnet.Member{}
			}
			m := a.Member(tokens[i])
			m.Signature, m.Value = clip.cut(m.Signature, 3*clippedText), clip.text(m.Value)
			m.Attributes, m.Uses = clip.few(m.Attributes), clip.few(uses[m.Token])
			return m
		})
		call.Limits(f.problems()...)
		return out, ctx.Err()
	})
}

func (s Selection) choose(ctx context.Context, a *dotnet.Assembly) (tokens []dotnet.Token, uses map[dotnet.Token][]string, err error) {
	if tokens, err = s.members(ctx, a, s.Pattern); err != nil {
		return nil, nil, err
	}
	if s.Uses != "" {
		matches, err := s.matcher("uses", s.Uses)
		if err != nil {
			return nil, nil, err
		}
		if uses, err = a.Users(ctx, matches); err != nil {
			return nil, nil, err
		}
	}
	return slices.DeleteFunc(tokens, func(t dotnet.Token) bool {
		return s.Uses != "" && uses[t] == nil || s.Kind != "" && dotnet.KindOf(t) != s.Kind
	}), uses, nil
}

func (in MembersArguments) choose(ctx context.Context, a *dotnet.Assembly) ([]dotnet.Token, map[dotnet.Token][]string, error) {
	tokens, uses, err := in.Selection.choose(ctx, a)
	if in.Method == "" || err != nil {
		return tokens, uses, err
	}
	slices.Sort(tokens)
	found := slices.DeleteFunc(a.FindMethods(in.Method), func(t dotnet.Token) bool {
		_, selected := slices.BinarySearch(tokens, t)
		return !selected
	})
	switch len(found) {
	case 1:
		return found, uses, nil
	case 0:
		return nil, nil, tool.BadArgument("method", "Find it with pattern, and give its token. For the callers of another assembly's method, or the users of a field, give uses.",
			"no method of this assembly is called %.200q", in.Method)
	}
	const shown = 12
	var candidates []string
	for _, t := range found[:min(len(found), shown)] {
		candidates = append(candidates, fmt.Sprintf("%s %s", t, tool.Shorten(a.Label(t), 200)))
	}
	if len(found) > shown {
		candidates = append(candidates, "…")
	}
	return nil, nil, tool.BadArgument("method", "Give the token of one, or its type and parameters.", "%d methods are called %.200q: %s", len(found), in.Method, strings.Join(candidates, "; "))
}

func describeMethod(ctx context.Context, call *define.Call, a *dotnet.Assembly, t dotnet.Token, p tool.Paging) (*Method, error) {
	callers, err := a.Callers(ctx, t)
	listing, clip, whole := a.Disassemble(t), clipper{call, p.Limit == nil}, tool.Paging{}
	if p.Limit != nil {
		whole.Limit = new(len(listing.Locals) + len(listing.Handlers) + 1)
	}
	return &Method{
		Named: dotnet.Named{Token: t, Name: clip.text(a.Label(t))}, MaxStack: listing.MaxStack, StateMachine: a.Named(a.StateMachine(t)),
		Locals:   head(call, "locals", 2<<10, whole, clip.texts(listing.Locals)),
		Handlers: head(call, "exception handlers", 2<<10, whole, clip.texts(listing.Handlers)),
		IL:       within(16<<10, p, clip.texts(listing.Instructions)),
		Callers:  within(4<<10, p, clip.calls(callers)),
		Callees:  within(4<<10, p, clip.calls(a.Callees(t))),
	}, err
}
