package pods

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"rea/internal/bridge/wire"
	"rea/internal/files"
	"rea/internal/host"
	"rea/internal/host/confine"
	"rea/internal/pods/podfile"
	"rea/internal/tool"
)

// texts takes a number or a truth value as it is written.
func (in RunArguments) texts() (map[string]string, error) {
	texts := map[string]string{}
	for name, value := range in.Inputs {
		switch value.Kind() {
		case '"':
			texts[name] = wire.Text(value)
		case '{', '[':
			return nil, tool.BadArgument("inputs", "Give it as a string.", "the input %.80q is not text", name)
		case '0', 't', 'f':
			texts[name] = string(value)
		}
	}
	return texts, nil
}

// namesFile reports whether text is spelt as a path, and is that of a file. A folder is too much to give away on a guess.
func namesFile(text string) bool {
	path, _ := files.Abs(text) // "" is no file
	info, err := os.Stat(path)
	return strings.Contains(filepath.ToSlash(text), "/") && err == nil && info.Mode().IsRegular()
}

// checkScope keeps an agent from widening its scope through a pod. The host has asked about each
// input that it could tell for a path outside the scope; this refuses one that it could not.
func checkScope(caller *host.Session, p *podfile.Pod, inputs map[string]string) error {
	for _, given := range p.Paths(inputs) {
		if scope := caller.Scope(); scope != nil && !scope.Holds(given) && !confine.LooksLikePath(given, []string{""}) {
			return tool.BadArgument("inputs", "Give an absolute path, so that the user can be asked.", "%.300q is not among the files and folders that the user named", given)
		}
	}
	return nil
}

// digests hashes the inputs that are files. A folder, or a member of an archive, has none.
func digests(ctx context.Context, p *podfile.Pod, inputs map[string]string) map[string]string {
	all := map[string]string{}
	for _, in := range p.Inputs {
		if in.Type != podfile.Path {
			continue
		}
		if file, _, err := files.Open(inputs[in.Name]); err == nil {
			hash := sha256.New()
			for err == nil && ctx.Err() == nil {
				_, err = io.CopyN(hash, file, 16<<20)
			}
			if file.Close(); errors.Is(err, io.EOF) {
				all[in.Name] = hex.EncodeToString(hash.Sum(nil))
			}
		}
	}
	return all
}

// checkUnchanged keeps one report from mixing what was found in two different files.
func checkUnchanged(ctx context.Context, p *podfile.Pod, r *Run) error {
	current := digests(ctx, p, r.Inputs)
	for name, digest := range r.Digests {
		if current[name] != digest && ctx.Err() == nil {
			return tool.Errorf(tool.ArtifactChanged, "Put the earlier file back, or begin a new run.", "%s has changed since the run %s began", r.Inputs[name], r.ID)
		}
	}
	return ctx.Err()
}
